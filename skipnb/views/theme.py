"""One colour means one architecture. The palette is Okabe and Ito's, safe for colour blindness.

The architectures have `PLAIN`, `RESIDUAL`, `HIGHWAY`, `SCALED`, `PROJECTED` and `CONCATENATED`, and
anything else `NEUTRAL`. `WRONG` and `MISSED` are for marks on a photograph.
"""

PLAIN = "#D55E00"
RESIDUAL = "#0072B2"
HIGHWAY = "#009E73"
SCALED = "#E69F00"
PROJECTED = "#CC79A7"
CONCATENATED = "#56B4E9"
NEUTRAL = "#808080"
# Marks on a photograph, in colours that no architecture has.
WRONG = "#FF2BD6"
MISSED = "#E8D400"

_COLOURS = {
    PLAIN: ("none", "plain", "plain_mlp"),
    RESIDUAL: ("identity", "residual", "A", "B", "preact_resnet", "add"),
    HIGHWAY: ("gated", "highway", "highway_mlp", "exclusive-gate", "shortcut-gate"),
    SCALED: ("scaled", "both-scaled"),
    PROJECTED: ("projected", "C"),
    CONCATENATED: ("concat", "cifar_densenet", "unet"),
}


def colour(name: str) -> str:
    """The colour of an architecture, or `NEUTRAL` if it has none.

    Args:
        name: Its name, or that of its shortcut or model, such as "plain" or "identity".
    """
    return next((colour for colour, names in _COLOURS.items() if name in names), NEUTRAL)
