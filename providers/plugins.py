"""Sources that other packages offer through an entry point."""

import inspect
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import EntryPoint, entry_points

from config import SettingsError
from enrich.answers import Input
from enrich.contract import REQUESTS
from enrich.rules.emails.verdicts import EMAIL_CHECK
from enrich.rules.fields import FIELDS, Field
from enrich.subjects import PEOPLE, SUBJECTS, Subject
from providers import PLUGIN_GROUP
from providers.base import DirectEndpoint, JobEndpoint, Source, Vendor
from providers.email_results import VERIFIER_INPUTS

_SOURCE_NAME = re.compile(r"(?!(?:cheapest|default)$)[a-z][a-z0-9_.-]{0,63}")
_FIELD_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_VENDOR_NAME = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")


class PluginError(SettingsError):
    """A broken plug-in stops start-up, because a waterfall that silently lost a source would spend
    differently.
    """


def load_plugin_sources(built_in: Iterable[Source]) -> list[Source]:
    """Load the plug-ins' sources, sorted by entry point name, and add their fields to the registry."""
    owners = [(source, "Enrich") for source in built_in]
    fields = {subject_name: dict(declared) for subject_name, declared in FIELDS.items()}
    entries: list[tuple[Source, EntryPoint]] = []
    for entry in sorted(entry_points(group=PLUGIN_GROUP), key=lambda entry: (entry.name, entry.value)):
        for source in _load_entry_point(entry):
            if problem := find_source_problem(source) or _find_name_conflict(source, owners):
                raise _build_plugin_error(entry, problem)
            for field in source.declares:
                if fields[source.subject].setdefault(field.name, field) != field:
                    raise _build_plugin_error(entry, f"the field {field.name} is already declared")
            owners.append((source, f"the plug-in {_describe_entry_point(entry)}"))
            entries.append((source, entry))
    # A source may supply a field or an input of a plug-in that is loaded after it.
    for source, entry in entries:
        input_names = _list_input_names(source.subject, [other for other, _ in owners])
        if unknown := sorted((source.supplies | source.needs) - fields[source.subject].keys() - input_names):
            raise _build_plugin_error(
                entry, f"{source.name} names {unknown[0]!r}, which is no declared field and no source's input"
            )
    FIELDS.update(fields)
    return [source for source, _ in entries]


def _list_input_names(subject_name: str, sources: Sequence[Source]) -> set[str]:
    inputs = [each for source in sources if source.subject == subject_name for each in source.endpoint.inputs]
    item_keys = REQUESTS[subject_name].item_type.__annotations__.keys() - {"ref", "known"}
    return item_keys.union(*(each.required + each.optional for each in inputs))


def find_source_problem(source: Source) -> str | None:
    """Why the waterfall could not use the source as it is declared."""
    if not (isinstance(source.name, str) and _SOURCE_NAME.fullmatch(source.name)):
        return f"{source.name!r} cannot name a source: write it as vendor.step, in lowercase"
    if source.subject not in SUBJECTS:
        return f"the subject of {source.name} must be {' or '.join(SUBJECTS)}"
    if not (isinstance(source.supplies, frozenset) and source.supplies):
        return f"{source.name} must give `supplies` as a frozenset of field names"
    if not (isinstance(source.declares, tuple) and all(isinstance(each, Field) for each in source.declares)):
        return f"{source.name} must give `declares` as a tuple of Field objects"
    for field in source.declares:
        if problem := _find_field_problem(field, SUBJECTS[source.subject]):
            return f"the field {field.name!r} {problem}"
    if problem := _find_endpoint_problem(source.endpoint):
        return problem
    if EMAIL_CHECK in source.supplies and (len(source.supplies), source.endpoint.inputs) != (
        1,
        VERIFIER_INPUTS,
    ):
        return f"the verifier {source.name} must supply only {EMAIL_CHECK}, with the inputs VERIFIER_INPUTS"
    return None


def _find_field_problem(field: Field, subject: Subject) -> str | None:
    tiers = sorted(set(subject.tiers.values()))
    if not (isinstance(field.name, str) and _FIELD_NAME.fullmatch(field.name)):
        return "must be named in at most 40 lowercase letters, digits and underscores"
    if field.value_type not in (str, int, float, bool, list) or field.is_image:
        return "must have the value_type str, int, float, bool or list, and cannot be an image"
    if not callable(field.normalize):
        return "must have a function as `normalize`"
    if field.tier not in tiers:
        return f"must have the tier {' or '.join(tiers)}"
    if field.presets:
        return "cannot join a preset, because that would raise the cost of existing requests"
    if field.is_personal and subject is not PEOPLE:
        return "cannot be personal data, because only people can be erased"
    return None


def _find_endpoint_problem(kind: object) -> str | None:
    if not (isinstance(kind, type) and issubclass(kind, DirectEndpoint | JobEndpoint)):
        return f"{getattr(kind, '__name__', 'its endpoint')} must extend DirectEndpoint or JobEndpoint"
    needed = ["vendor", "name", "inputs", *(["patience_s"] if issubclass(kind, JobEndpoint) else [])]
    missing = [name for name in needed if not getattr(kind, name, None)]
    if missing or inspect.isabstract(kind):
        return f"{kind.__name__} lacks {', '.join(missing or sorted(kind.__abstractmethods__))}"
    if not (isinstance(kind.inputs, tuple) and all(map(_is_input, kind.inputs))):
        return f'{kind.__name__}.inputs must be a tuple such as (Input(("domain",)),)'
    if not (isinstance(kind.vendor, Vendor) and _VENDOR_NAME.fullmatch(kind.vendor.name)):
        return f"{kind.__name__}.vendor must be a Vendor, named in lowercase letters, digits and underscores"
    return None


def _is_input(input_spec: object) -> bool:
    return (
        isinstance(input_spec, Input) and isinstance(input_spec.required, tuple) and bool(input_spec.required)
    )


def _find_name_conflict(source: Source, owners: Sequence[tuple[Source, str]]) -> str | None:
    kind = source.endpoint
    for other, owner in owners:
        if other.name == source.name:
            return f"{owner} already has a source named {source.name}"
        if other.endpoint.name == kind.name and other.endpoint is not kind:
            return f"{owner} already has an endpoint named {kind.name}, and they would share cached answers"
        if other.endpoint.vendor.name == kind.vendor.name and other.endpoint.vendor != kind.vendor:
            return f"{owner} already has a vendor named {kind.vendor.name}, and they would share its settings"
    return None


def _load_entry_point(entry: EntryPoint) -> Sequence[Source]:
    try:
        loaded_object = entry.load()
    except Exception as error:
        raise _build_plugin_error(entry, f"importing it raised {type(error).__name__}: {error}") from error
    sources = loaded_object if isinstance(loaded_object, list | tuple) else [loaded_object]
    if not sources or not all(isinstance(source, Source) for source in sources):
        raise _build_plugin_error(entry, "it must be a Source, or a list of them")
    return sources


def _describe_entry_point(entry: EntryPoint) -> str:
    return f"{entry.name} ({entry.value}, from the package {entry.dist.name if entry.dist else 'unknown'})"


def _build_plugin_error(entry: EntryPoint, problem: str) -> PluginError:
    return PluginError(
        f"The plug-in {_describe_entry_point(entry)} cannot be used: {problem}. Fix or uninstall it."
    )
