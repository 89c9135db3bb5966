"""The email part of one item's waterfall: it screens finders' results and writes the email fields."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from enrich.answers import Clues
from enrich.rules.emails.address_search import AddressSearch, FoundAddress, Verification, get_domain
from enrich.rules.emails.ownership import has_matching_name, is_at_other_employer
from enrich.rules.emails.verdicts import EMAIL_CHECK, WORK_EMAIL, EmailValue, get_address, is_catch_all
from enrich.rules.facts.targets import RunItem
from enrich.rules.facts.waterfall_result import WaterfallResult
from enrich.rules.identity.acceptance import AcceptanceDecision, get_full_name
from enrich.rules.normalization.emails import is_work_email
from enrich.rules.waterfall.item_identity import ItemIdentity
from enrich.rules.waterfall.lookup_cache import AcceptedLookup, LookupResult
from enrich.rules.waterfall.steps import Step


class ItemAddresses:
    """Writes the `checks` and `dead_address` of the waterfall result, and its `work_email`."""

    def __init__(
        self,
        item: RunItem,
        targets: Collection[str],
        steps: Sequence[Step],
        identity: ItemIdentity,
        waterfall_result: WaterfallResult,
    ) -> None:
        self._item, self._identity, self._waterfall_result = item, identity, waterfall_result
        self._is_work_email_target = WORK_EMAIL in targets
        own_address = item.clues.get("email") if EMAIL_CHECK in targets else None
        self.search = AddressSearch([step for step in steps if step.is_verifier], own_address)
        self._own_check_source: tuple[str, float] | None = None
        """The last verifier that returned a result for the row's own address, and when."""
        self.drop_reason: str | None = None
        """Why the last address was dropped, or a finder was skipped."""

    @property
    def needs_work_email(self) -> bool:
        return (
            self._is_work_email_target
            and WORK_EMAIL not in self._waterfall_result.found | self._waterfall_result.checks
        )

    def advance(self) -> Verification | None:
        """Write the fields that the results so far determine, and return the next verification."""
        search = self.search
        verification = search.get_next_verification(needs_work_email=self.needs_work_email)
        if verification and verification.address == search.own_address:
            return verification
        self._write_own_check()
        if self.needs_work_email and (found := search.find_usable()):
            self._write_work_email(found)
            if found.accepted.step.needs_verifier:
                self._identity.link_verified_address(found.accepted, found.address)
            return None
        return verification if self.needs_work_email else None

    def apply_verification(self, verification: Verification, result: LookupResult, *, is_paid: bool) -> str:
        """Return the deliverability that the verifier reported."""
        verdict = self.search.apply_verification(verification, result)
        if verification.address == self.search.own_address:
            self._own_check_source = verification.step.name, result.fetched_at
        elif verdict.deliverability == "undeliverable":
            self.drop_reason = "undeliverable"
        if verdict.risk == "catch_all":
            self._record_catch_all(verification.address, verification.step, result, is_paid)
        return verdict.deliverability

    def filter_address(
        self, step: Step, result: LookupResult, decision: AcceptanceDecision, *, is_paid: bool
    ) -> AcceptanceDecision:
        """Remove an address that must not be shown. A result that has no other value is then rejected."""
        candidate = decision.candidate
        if not (candidate and isinstance(value := candidate.values.get(WORK_EMAIL), dict)):
            return decision
        self.search.apply_finder_result(step, value, result.fetched_at)
        if is_catch_all(value):
            self._record_catch_all(value["address"], step, result, is_paid)
        if not (reason := self._get_drop_reason(value)):
            return decision
        if reason == "undeliverable":
            self.drop_reason = reason
        values = {name: it for name, it in candidate.values.items() if name != WORK_EMAIL}
        if not values:
            return AcceptanceDecision("rejected", detail=reason)
        return decision._replace(candidate=replace(candidate, values=values), detail=reason)

    def add_found_address(
        self, accepted: AcceptedLookup, decision: AcceptanceDecision, lookup_index: int
    ) -> None:
        (candidate,) = accepted.result.candidates
        if self.needs_work_email and isinstance(value := candidate.values.get(WORK_EMAIL), dict):
            is_named = decision.rule != "echo" or bool(candidate.names)
            is_owner = is_named or has_matching_name(value, get_full_name(self._identity.inputs))
            attempt_index = len(self._waterfall_result.attempts)
            self.search.found.append(FoundAddress(accepted, value, is_owner, lookup_index, attempt_index))

    def get_required_domain(self, step: Step, pending: Collection[str]) -> str | None:
        """Return the domain that makes the finder `step` useless if it is catch-all."""
        inputs = self._identity.inputs
        # Without a name or a LinkedIn page, other finders depend on the inputs that this one may supply.
        has_other_use = inputs.keys().isdisjoint(("last_name", "linkedin_url"))
        if not step.needs_verifier or has_other_use or step.supplies.intersection(pending) != {WORK_EMAIL}:
            return None
        return self._waterfall_result.clues.get("company_domain") or inputs.get("company_domain")

    def finalize_result(self, *, can_show_fallback: bool) -> None:
        stored = self._item.stored.facts.get(WORK_EMAIL)
        if stored and (address := get_address(stored.value)) in self.search.dead_addresses:
            self._waterfall_result.dead_address = address
        if can_show_fallback and self.needs_work_email and (found := self.search.find_fallback()):
            self._write_work_email(found)

    def list_unusable_indexes(self) -> list[int]:
        """Return the `lookup_index` of each found address that is not safe to send to."""
        search = self.search
        return [it.lookup_index for it in search.found if search.evaluate(it).deliverability != "deliverable"]

    def _get_drop_reason(self, value: EmailValue) -> str | None:
        if value["address"] in self.search.dead_addresses:
            return "undeliverable"
        if self._is_at_other_employer(value):
            return "former_employer"
        return "catch_all_guess" if self.search.is_catch_all_guess(value) else None

    def _is_at_other_employer(self, value: EmailValue) -> bool:
        descriptions: tuple[Clues, ...] = self._waterfall_result.clues, self._identity.inputs
        is_former = get_domain(value["address"]) in self._item.stored.former_domains
        return is_former or is_at_other_employer(value, *descriptions)

    def _record_catch_all(self, address: str, step: Step, result: LookupResult, is_paid: bool) -> None:
        cache_entry = self.search.record_catch_all(get_domain(address), step.name, result.fetched_at)
        if is_paid:
            self._identity.secondary_keys.entries.append(cache_entry)

    def _write_own_check(self) -> None:
        address, checks = self.search.own_address, self._waterfall_result.checks
        if address is None or EMAIL_CHECK in checks:
            return
        verdict = self.search.get_verdict(address)
        if not (verdict.verified_by or self._own_check_source):
            return
        source = self._own_check_source or ("", 0)
        checks[EMAIL_CHECK] = self.search.build_own_fact(EMAIL_CHECK, *source)
        is_usable = verdict.deliverability == "deliverable" and is_work_email(address)
        if self.needs_work_email and is_usable and not self._is_at_other_employer({"address": address}):
            checks[WORK_EMAIL] = self.search.build_own_fact(WORK_EMAIL, *source)

    def _write_work_email(self, found: FoundAddress) -> None:
        waterfall_result = self._waterfall_result
        waterfall_result.found[WORK_EMAIL] = self.search.build_fact(found)
        attempt = waterfall_result.attempts[found.attempt_index]
        waterfall_result.attempts[found.attempt_index] = attempt._replace(
            fields=(*attempt.fields, WORK_EMAIL)
        )
