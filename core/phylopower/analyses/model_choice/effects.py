"""The effect at which a test's power is found, so that a negative verdict means something."""

import math
from collections.abc import Sequence

from phylopower.analyses.traits.specs import PairSpec, VerdictSpec
from phylopower.errors import InputError, listing
from phylopower.models.family import Model
from phylopower.models.parameters import Parameter, Sizes, check_measures
from phylopower.numerics.arrays import Floats
from phylopower.report.numbers import rough
from phylopower.schema import Schema


class Effect(Schema):
    parameter: str
    """What measures the effect: the first of `sizes`."""
    value: float
    half_life_share: float | None = None
    """Of the pull that was simulated. Where regimes differ in that, of its geometric mean."""
    sizes: dict[str, float] = {}
    """All that states the effect."""
    description: str | None = None
    """In words, and apart from the pull, where it is more than one parameter's value."""
    simulated_at: dict[str, float] = {}
    """The value of every parameter."""

    @staticmethod
    def of(model: Model, effect: Sizes, values: Floats | None = None) -> "Effect":
        """`values` are those that were simulated."""
        stated = [each for each in (*model.measures, *model.parameters) if each.name in effect]
        measured = [each for each in stated if each not in model.parameters]
        simulated = {}
        if values is not None:
            simulated = {
                p.name: p.to_user(v) for p, v in zip(model.parameters, values, strict=True)
            }
        known = dict(effect) | simulated if any(not m.term for m in measured) else effect
        pulls = [
            p.to_standard(known[p.name]) for p in model.parameters if p.decays and p.name in known
        ]
        pull = math.prod(each ** (1 / len(pulls)) for each in pulls) if pulls else 0.0
        phrases = [
            f"{each.label} of {rough(effect[each.name])} {each.unit}".strip()
            if each in measured
            else f"{each.name} = {rough(effect[each.name])}"
            for each in stated
            if not each.decays
        ]
        return Effect(
            parameter=stated[0].name,
            value=effect[stated[0].name],
            half_life_share=math.log(2) / pull if pull > 0 else None,
            sizes={each.name: effect[each.name] for each in stated},
            description=" and ".join(phrases) if measured else None,
            simulated_at=simulated,
        )

    def beyond(self, null: Model, alternative: Model, values: Floats | None) -> "Effect":
        """Without the terms that this null has too, which a set of models sizes for other nulls."""
        shared = {each.name for each in null.measures if each.term}
        own = {name: size for name, size in self.sizes.items() if name not in shared}
        return Effect.of(alternative, own, values) if own else self


def power_basis(effect: Effect | None, bare: bool = False) -> str:
    """`bare` leaves out what differs between trees or traits, such as a rate of decay."""
    if effect is None:
        return "at the fitted values"
    named = f"{effect.parameter} = {rough(effect.value)}"
    if effect.half_life_share is None:
        return f"at {effect.description or named}"
    share = f"{effect.half_life_share:.3g}"
    pull = f"a half-life of {'half' if share == '0.5' else f'{share} times'} the tree's height"
    if effect.description is None:
        return f"at {pull}" + ("" if bare else f" ({named})")
    if bare and not effect.sizes.keys() & effect.simulated_at:
        pull = "a pull that is at least the fitted one"
    return f"at {effect.description}, with {pull}"


def _effect_parameters(model: Model) -> dict[str, Parameter]:
    """Those that can state an effect. An optimum cannot, since under a weak pull it has none."""
    return {
        each.name: each
        for each in model.parameters
        if each.fixed is None
        and (each.neutral is not None or (each.role == "rate" and each.regime is not None))
    }


def effects(spec: VerdictSpec, models: Sequence[Model]) -> list[Sizes | None]:
    """For each model the effect that the spec names, or else its usual one."""
    offered, nulls = [_effect_parameters(model) for model in models], models
    if isinstance(spec, PairSpec):  # what both models have is no effect, unless it is a shape
        shared = {name for name, each in offered[0].items() if each.role != "shape"}
        offered = [{name: p for name, p in each.items() if name not in shared} for each in offered]
        nulls = models[:1]
    for model, own in zip(models, offered, strict=True):
        own |= {each.name: each for null in nulls for each in model.measures_beyond(null)}
    every = [each for own in offered for each in own.values()]
    if unknown := [name for name in spec.effect if not any(_refers_to(name, p) for p in every)]:
        known = list(dict.fromkeys(each.name for each in every))
        raise InputError(
            f"'effect' names {listing(unknown)}, which measures no effect in these models. "
            + (f"Choose from {listing(known, 12)}." if known else "Use 'detectable_effect'."),
            "effect",
        )
    return [
        _named(spec, model, list(own.values())) or _usual(model, nulls) or None
        for model, own in zip(models, offered, strict=True)
    ]


def _refers_to(name: str, parameter: Parameter) -> bool:
    """A name without a regime stands for the parameter in every regime.

    That does not hold for a rate: the same rate in every regime would be no effect at all.
    """
    return name == parameter.name or (name == parameter.plain_name and parameter.role != "rate")


def _named(spec: VerdictSpec, model: Model, offered: Sequence[Parameter]) -> Sizes:
    key_of = {
        p: name for name in sorted(spec.effect, key=len) for p in offered if _refers_to(name, p)
    }
    keys = list(dict.fromkeys(name for p, name in key_of.items() if p in model.parameters))
    if len(keys) > 1:
        message = f"'effect' can name one parameter of {model.spec.label}, not {listing(keys)}."
        raise InputError(message, "effect")
    measured = [each for each in key_of if each not in model.parameters]
    check_measures(measured, "effect")
    for each in key_of:
        each.checked(spec.effect[key_of[each]], "effect")
        if each.role != "shape" and each not in measured:
            check_measures([each, *measured], "effect")
    return {each.name: spec.effect[name] for each, name in key_of.items()}


def _usual(model: Model, nulls: Sequence[Model]) -> Sizes:
    """The default effect. It leaves out a size, such as a gap, that the null's regimes have too."""
    added = {
        each.name: each.to_user(each.effect)
        for null in nulls
        for each in model.measures_beyond(null)
        if each.effect is not None and each not in null.measures
    }
    if (held := model.default_effect) is None:
        return added
    shape = model.parameters[held.parameter]
    is_shared = all(shape.plain_name in (p.plain_name for p in null.parameters) for null in nulls)
    if added and (is_shared or model.spec.painted_by):
        return added
    return added | {shape.name: shape.to_user(held.value)}


def rests_on_effect(
    spec: VerdictSpec, null: Model, alternative: Model, effect: Sizes | None
) -> bool:
    """Whether the verdict uses the power at `effect`, in place of that at the fitted values.

    It does if the user named the effect, or if the effect measures just what the alternative adds.
    """
    if effect is None:
        return False
    for each in alternative.measures_beyond(null):
        is_named = any(_refers_to(name, each) for name in spec.effect)
        if each.name in effect and (is_named or each not in null.measures):
            return True
    added = next((each for each in alternative.parameters if each.name in effect), None)
    if added is None:
        return False
    if any(_refers_to(name, added) for name in spec.effect):
        return added.role == "shape" or added.name not in _effect_parameters(null)
    roles = [sorted(m.parameters[index].role for index in m.free) for m in (null, alternative)]
    is_the_null = any(
        each.name == added.name
        and math.isclose(each.to_user(each.fixed or 0.0), effect[added.name])
        for each in null.parameters
    )
    only_adds = roles[1] == sorted([added.role, *roles[0]])
    return only_adds and alternative.has_as_a_limit(null) and not is_the_null
