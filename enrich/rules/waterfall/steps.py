"""A source as the rules see it, and the lookups that it accepts."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from enrich.answers import Clues, Input
from enrich.rules.emails.verdicts import EMAIL_CHECK
from enrich.subjects import Subject

MAX_LOOKUPS_PER_SOURCE = 3
"""For one item: by a weak input, by the strongest input, and by a corrected intermediate input."""


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    name: str
    endpoint: str
    inputs: tuple[Input, ...]
    supplies: frozenset[str]
    needs: frozenset[str] = frozenset()
    only_on_request: bool = False
    price: int = 0
    list_price: int = 0
    """As configured. `price` is higher after the vendor has billed more."""
    bills_misses: bool | None = None
    sees_namesakes: bool = False
    fill_rates: Mapping[str, float] = field(default_factory=dict)
    needs_verifier: bool = False
    """It is a finder whose addresses are usable only after a verifier confirms them."""

    @property
    def is_verifier(self) -> bool:
        return EMAIL_CHECK in self.supplies

    @property
    def strongest_input(self) -> tuple[str, ...]:
        return self.inputs[0].required

    @property
    def establishes_identity(self) -> bool:
        """True if a lookup by a weaker input can return the strongest input."""
        return len(self.inputs) > 1 and self.supplies.issuperset(self.strongest_input)

    def build_lookup(self, clues: Clues, given: Clues, excluded: Collection[str] = ()) -> Clues | None:
        """Build a lookup from the strongest input, else the caller's best input, else the best input from a
        result.

        A weak input from a result never replaces the caller's: the next run would start from the caller's,
        and pay for a second form of the same lookup.
        """
        if excluded:
            clues, given = ({k: v for k, v in it.items() if k not in excluded} for it in (clues, given))
        if self.needs and not self.needs <= clues.keys():
            return None
        for available, inputs in (
            (clues, self.inputs[:1]),
            (given, self.inputs[1:]),
            (clues, self.inputs[1:]),
        ):
            for each in inputs:
                if all(map(available.__contains__, each.required)):
                    return {name: clues[name] for name in each.required + each.optional if name in clues}
        return None

    def get_usable_identifiers(self, subject: Subject, inputs: Container[str]) -> list[str]:
        """Return the identifiers in `inputs` that are each sufficient for a lookup."""
        required = {each.required for each in self.inputs}
        return [name for name in subject.identifiers if name in inputs and (name,) in required]

    def get_intermediate_inputs(self, subject: Subject) -> set[str]:
        """Return the inputs that only another source can supply, and that this step's result verifies."""
        return set(self.strongest_input).difference(subject.identifiers)

    def get_missing_inputs(self, clues: Container[str]) -> set[str]:
        """Return the missing inputs that could enable a lookup."""
        names = self.needs or {name for each in self.inputs for name in each.required}
        return {name for name in names if name not in clues}


def get_max_item_cost(steps: Collection[Step]) -> int:
    """Return an upper bound on what any one item can cost."""
    address_count = 1 + sum(step.needs_verifier for step in steps)
    return sum(step.price * (address_count if step.is_verifier else MAX_LOOKUPS_PER_SOURCE) for step in steps)


def is_match_step_for(finder: Step, step: Step, fields: Iterable[str]) -> bool:
    """Return True if `finder` supplies no field, only the id that `step` needs."""
    return finder.supplies.isdisjoint(fields) and finder.supplies.issuperset(step.strongest_input)


def find_excluded_targets(
    subject: Subject, steps: Sequence[Step], max_field_costs: Mapping[str, int]
) -> frozenset[tuple[Step, str]]:
    """Return each step with each field whose ceiling is below its price. A record includes its match."""
    return frozenset(
        (step, name)
        for name, ceiling in max_field_costs.items()
        for step in steps
        if step.price + sum(it.price for it in steps if is_match_step_for(it, step, subject.fields)) > ceiling
    )


def filter_useful_steps(
    targets: Iterable[str], steps: Sequence[Step], missing_inputs: dict[Step, set[str]]
) -> list[Step]:
    """The steps that supply a target, or an input that such a step is `lacking`. In waterfall order."""
    requested = frozenset(targets)
    required = set(requested)
    while True:
        useful = [
            step
            for step in steps
            if not step.supplies.isdisjoint(requested if step.only_on_request else required)
        ]
        before = len(required)
        required.update(*(missing_inputs[step] for step in useful if step in missing_inputs))
        if len(required) == before:
            return useful
