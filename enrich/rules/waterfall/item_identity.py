"""What one waterfall has established about its item's identity, from the results that it accepted."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from enrich.answers import Candidate, Clues
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.history.corrections import filter_corrected_inputs
from enrich.rules.history.job_changes import has_replaced_employer, replace_employer_inputs
from enrich.rules.identity import acceptance
from enrich.rules.identity.acceptance import PARENT_NAME, RECORD_NAMES, AcceptanceDecision
from enrich.rules.identity.resolution import VENDOR_ID, build_identifier_key, build_name_key
from enrich.rules.links import is_subdomain
from enrich.rules.normalization.company_names import is_same_company_name
from enrich.rules.waterfall.lookup_cache import AcceptedLookup, SecondaryKeyCollector
from enrich.rules.waterfall.steps import Step
from enrich.subjects import COMPANY, Subject


class ItemIdentity:
    """Writes the `clues`, `links`, `owner_key`, `is_name_only` and `opted_out` of `waterfall_result`."""

    def __init__(self, subject: Subject, item: RunItem, waterfall_result: WaterfallResult) -> None:
        self._subject, self._item, self._result = subject, item, waterfall_result
        stored = item.stored.clues
        # An entity is looked up by its stored identifiers, whichever alias the caller gave.
        self.inputs = stored | item.clues | {k: stored[k] for k in subject.identifiers if k in stored}
        if has_replaced_employer(item.stored):
            self.inputs = replace_employer_inputs(self.inputs, stored)
        self.accepted: dict[str, AcceptedLookup] = {}
        """The accepted result of each endpoint."""
        self.secondary_keys = SecondaryKeyCollector(subject.identifiers)
        self._intermediates: dict[str, AcceptedLookup] = {}
        """The result that supplied each intermediate input."""
        self._contested: set[str] = set()

    @property
    def has_identifier(self) -> bool:
        return not self.inputs.keys().isdisjoint(self._subject.identifiers)

    def evaluate(
        self, step: Step, lookup: Clues, candidates: Sequence[Candidate], missed: Collection[str]
    ) -> AcceptanceDecision:
        """`missed` names the identifiers that this source did not know. They may be outdated."""
        inputs = {name: value for name, value in self.inputs.items() if name not in missed}
        decision = acceptance.evaluate_candidates(self._subject, inputs, candidates)
        # Two records that share only a name may be namesakes, and must not be blended.
        is_second_name_match = decision.rule == "name" and self.accepted.keys() - {step.endpoint}
        if is_second_name_match or (decision.candidate and self._is_unrelated(lookup, decision.candidate)):
            return AcceptanceDecision("rejected", detail="no_shared_identifier")
        return decision

    def is_refuted_by(self, candidates: Sequence[Candidate], decision: AcceptanceDecision) -> bool:
        """Return True if an identifier from an earlier result belongs to another entity."""
        given, identifiers = self._item.clues, self._subject.identifiers
        initial = given.keys() | self._item.stored.clues.keys()
        learned = {k: v for k, v in self._result.clues.items() if k in identifiers and k not in initial}
        if not learned:
            return False
        if decision.candidate is None:
            return acceptance.has_mixed_identities(self._subject, given | learned, candidates)
        country = decision.candidate.values.get("country")
        return self._result.is_name_only and country is not None and given.get("country", country) != country

    def add_intermediate(self, accepted: AcceptedLookup, candidate: Candidate) -> None:
        self.inputs = candidate.clues | self.inputs
        self._intermediates |= dict.fromkeys(candidate.clues, accepted)

    def drop_intermediates(self, step: Step, lookup: Clues) -> None:
        for name in self._get_intermediate_names(step, lookup):
            del self.inputs[name]

    def store_intermediates(self) -> None:
        """Store the paid intermediate inputs that no lookup used. The lookup that uses one checks it."""
        if self._result.links and not self._result.is_name_only:
            self._result.clues |= {k: self.inputs[k] for k in self._intermediates if k in self.inputs}

    def accept(
        self, accepted: AcceptedLookup, decision: AcceptanceDecision, supplied: Collection[str]
    ) -> None:
        """`supplied` names the fields that the endpoint looks up, as opposed to echoing them."""
        (candidate,), waterfall_result = accepted.result.candidates, self._result
        is_first = not self._has_evidence
        if decision.rule != "related_domain":
            self._link(accepted, candidate)
        elif is_subdomain(self.inputs["domain"], candidate.clues["domain"]):
            name = self.inputs["name"]
            waterfall_result.clues[PARENT_NAME] = next(
                it for it in candidate.names if is_same_company_name(it, name)
            )
        self.accepted[accepted.step.endpoint] = accepted
        if self._primary_key or self._subject is not COMPANY:
            self._record_match(accepted.lookup, candidate, is_first=is_first)
            return
        is_unique = accepted.step.sees_namesakes and decision.rule == "name"
        country = self._item.clues.get("country")
        has_country = country and "country" in supplied and candidate.values.get("country") == country
        waterfall_result.is_name_only = (is_first or waterfall_result.is_name_only) and not (
            is_unique or has_country
        )
        waterfall_result.candidates = (
            (*waterfall_result.candidates, candidate) if waterfall_result.is_name_only else ()
        )
        # The values are true of the record's own identifier, whichever company the name means.
        own_keys = [*waterfall_result.links, f"unverified:{self._item.ref}"]
        waterfall_result.owner_key = own_keys[0] if waterfall_result.is_name_only else None

    def link_verified_address(self, accepted: AcceptedLookup, address: str) -> None:
        """Make a finder's address an identifier, now that a verifier has confirmed it."""
        (candidate,) = accepted.result.candidates
        self._link(accepted, replace(candidate, clues=candidate.clues | {"email": address}))

    def record_opt_out(self, lookup: Clues) -> None:
        self._result.opted_out = True
        self._record_match(lookup, Candidate(echoed=True), is_first=not self._has_evidence)

    def _record_match(self, lookup: Clues, candidate: Candidate, *, is_first: bool) -> None:
        """Until a result confirms the item's strongest identifier, store under the input that did match."""
        key = self._get_matched_key(lookup, candidate)
        if key == self._primary_key:
            self._result.owner_key = None
        elif is_first:
            self._result.owner_key = key

    @property
    def _has_evidence(self) -> bool:
        return bool(self.accepted or self._item.stored.vendor_facts or self._item.stored.clues)

    @property
    def _primary_key(self) -> str | None:
        given = self._item.clues
        return next(
            (build_identifier_key(k, given[k]) for k in self._subject.identifiers if k in given), None
        )

    def _get_matched_key(self, lookup: Clues, candidate: Candidate) -> str | None:
        """Return the key of the strongest caller's input that `candidate` confirms."""
        if self._primary_key is None:
            return None
        given, confirmed = self._item.clues, (lookup if candidate.echoed else {}) | candidate.clues
        for kind in self._subject.identifiers:
            if kind in given and given[kind] == confirmed.get(kind):
                return build_identifier_key(kind, given[kind])
        is_by_name = candidate.echoed and build_name_key(self._subject.name, lookup)
        return (build_name_key(self._subject.name, given) or is_by_name) if is_by_name else None

    def _is_unrelated(self, lookup: Clues, candidate: Candidate) -> bool:
        """Return True if only the caller's row ties `candidate` to the earlier results or stored facts."""
        owner_key = self._result.owner_key or self._primary_key
        if not self._has_evidence or self._get_matched_key(lookup, candidate) in (None, owner_key):
            return False
        confirmed = self._item.stored.clues | self._result.clues
        return not acceptance.is_same_entity(self._subject, confirmed, lookup, candidate)

    def _get_intermediate_names(self, step: Step, lookup: Clues) -> set[str]:
        return (step.get_intermediate_inputs(self._subject) & lookup.keys()) - self._item.clues.keys()

    def _link(self, accepted: AcceptedLookup, candidate: Candidate) -> None:
        waterfall_result, lookup = self._result, accepted.lookup
        if self._item.stored.corrections:
            candidate = replace(candidate, clues=filter_corrected_inputs(self._item.stored, candidate.clues))
        checked = self._get_intermediate_names(accepted.step, lookup)
        self.inputs = candidate.clues | self.inputs
        waterfall_result.clues = (
            candidate.clues | {name: lookup[name] for name in checked} | waterfall_result.clues
        )
        if "name" in candidate.values:
            earlier = acceptance.get_record_names(self._item.stored.clues | waterfall_result.clues)
            waterfall_result.clues[RECORD_NAMES] = "\n".join(sorted({*earlier, *candidate.names}))
        self._contested |= acceptance.find_shared_identifiers(self._subject, candidate, accepted.offered)
        own = [k for k in self._subject.identifiers if k in candidate.clues and k not in self._contested]
        links = [build_identifier_key(kind, candidate.clues[kind]) for kind in own]
        if candidate.vendor_id:
            links.append(build_identifier_key(VENDOR_ID, candidate.vendor_id))
        waterfall_result.links += [link for link in links if link not in waterfall_result.links]
        for each in (accepted, *(self._intermediates[k] for k in checked if k in self._intermediates)):
            self.secondary_keys.add_accepted(each)
        self.secondary_keys.add_entries_for(waterfall_result.clues)
