"""How a regime carries u = 1/(1 - E) from the present back to its start.

With R(x) the integral of λ - μ from the present to age x, u·exp(R) grows at the rate λ·exp(R).
The regime's span is cut into equal panels. About a panel's centre, in units of its width,

    G(s) = exp(R(s) - R(0)),    P(s) = ∫₀ˢ λG,    u(s) = (w + P(s)) / G(s),

where w is a lineage's u at the centre. G and P are Taylor series, from G' = λG - μG. A panel spans
at most one e-fold of G, so nothing cancels, however far μ exceeds λ.
"""

import math

from phylopower.models.diversification.bamm.model import Records, record
from phylopower.numerics.kernels import inner_kernel

TERMS = 10
MOST_PANELS = 1000  # a regime that needs more has a likelihood of zero
HIGHEST_U = 1e4  # so does one whose u passes this, where the extinction probability is 0.9999
_HUGE = 1e30  # keeps values past that cap finite

PANEL = record(
    gain=(float, TERMS),  # P(s) / s
    growth=(float, TERMS + 1),  # G(s)
    net=float,  # R at the centre
    u=float,  # at the centre, of a best sampled lineage with no shift below it
    peak=float,  # the highest such u so far
    decay=float,  # exp(-R) at the centre
    carry=float,  # w in this panel is carry × (w in the one before) + inflow
    inflow=float,
)


@inner_kernel
def relative_speciation(trend: float, span: float) -> float:
    """λ a span of time after a regime's start, over λ at the start."""
    fall = math.exp(-abs(trend) * span)
    return 2 - fall if trend > 0 else fall


@inner_kernel
def tabulate(panels: Records, regime: Records, tip_u: float) -> bool:
    """Fill the regime's panels. False if it needs too many."""
    start, trend, mu = regime["speciation"], regime["point"][0], regime["point"][2] ** 2
    present, rate = start * relative_speciation(trend, regime["age"]), abs(trend)
    needed = regime["age"] * (max(abs(start - mu), abs(present - mu)) + 2 * rate) + 1
    if not needed < MOST_PANELS:
        return False
    regime["panels"] = count = int(needed + 0.5)
    width = regime["age"] / count
    regime["density"] = 1 / width

    # Per panel, λ is `steady` plus a part `varying` that grows by `step` from one to the next.
    rate, mu = rate * width, mu * width
    half = math.expm1(rate / 2)
    step, half_span = (1 + half) ** 2, half / rate if rate > 0 else 0.5
    steady = 2 * start * width if trend > 0 else 0.0
    varying = present * width - steady
    net = (steady - mu) / 2 + varying * half_span
    varying *= 1 + half

    u, peak, decay, end_gain, end_growth = tip_u, tip_u, 1.0, 0.0, 1.0
    for index in range(regime["table"], regime["table"] + count):
        panel = panels[index]
        gain, growth = panel["gain"], panel["growth"]
        growth[0] = 1.0
        for n in range(TERMS):
            folded = 1.0
            for i in range(TERMS - 1):
                if i < n:
                    folded = growth[i + 1] + folded * (rate * (1 / (n - i)))
            term = steady * growth[n] + varying * folded
            gain[n] = term * (1 / (n + 1))
            growth[n + 1] = (term - mu * growth[n]) * (1 / (n + 1))
        start_gain, start_growth = series(panel, -0.5)
        panel["carry"] = carry = start_growth / end_growth
        panel["inflow"] = inflow = end_gain * carry - start_gain
        end_gain, end_growth = series(panel, 0.5)
        u, decay = min(u * carry + inflow, _HUGE), min(decay * carry, _HUGE)
        panel["net"], panel["u"], panel["decay"], panel["peak"] = net, u, decay, peak
        peak = max(peak, u)
        net += steady - mu + varying * half_span * (2 + half)
        varying *= step
    return True


@inner_kernel
def series(panel: Records, s: float) -> tuple[float, float]:
    """P(s) and G(s)."""
    gain, growth = 0.0, panel["growth"][TERMS]
    for n in range(TERMS - 1, -1, -1):
        gain = gain * s + panel["gain"][n]
        growth = growth * s + panel["growth"][n]
    return gain * s, growth


@inner_kernel
def position(regime: Records, age: float) -> tuple[int, float]:
    """The panel that holds an age, and the age's s."""
    scaled = age * regime["density"]
    index = min(int(scaled), regime["panels"] - 1)
    return regime["table"] + index, scaled - index - 0.5


@inner_kernel
def split_sum(splits: Records, panels: Records, regime: Records, first: int, last: int) -> float:
    """The sum of ln(λ·exp(-R)/u²) over a run of internal nodes, as if no shift lay below them.

    A row of `splits` is a node's age and its `unsampled`. Each term is P'/(w + P)²/exp(R(0)).
    """
    total, product = 0.0, 1.0
    for split in range(first, last):
        index, s = position(regime, splits[split, 0])
        panel = panels[index]
        value, slope = panel["gain"][TERMS - 1], 0.0
        for n in range(TERMS - 2, -1, -1):
            slope = slope * s + value
            value = value * s + panel["gain"][n]
        w = panel["u"] + splits[split, 1] * panel["decay"]
        product *= (value + s * slope) * regime["density"] / (w + s * value) ** 2
        total -= panel["net"]
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)
