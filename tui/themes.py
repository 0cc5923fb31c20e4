"""The two themes. Each colour that carries a state has a sign or a word beside it."""

from textual.theme import Theme


def _theme(name: str, dark: bool, *, edge: str, cursor: str, **colours: str) -> Theme:
    texts = {f"text-{role}": colours[role] for role in ("primary", "accent", "success", "warning", "error")}
    variables = {
        "border-blurred": edge,
        "scrollbar": edge,
        "scrollbar-background": colours["background"],
        "scrollbar-corner-color": colours["background"],
        "block-cursor-background": cursor,
        "block-cursor-foreground": colours["foreground"],
        "block-cursor-blurred-background": colours["surface"],
        "footer-background": colours["surface"],
        "footer-key-foreground": colours["primary"],
        "input-selection-background": cursor,
    }
    return Theme(name, dark=dark, secondary=colours["primary"], variables=texts | variables, **colours)  # type: ignore[arg-type]


DARK = _theme(
    "kubewright-dark",
    True,
    primary="#7aa7ff",
    accent="#c9a0ff",
    success="#7fd99a",
    warning="#f2c66d",
    error="#ff8087",
    foreground="#dbe1ee",
    background="#11151d",
    surface="#1b2230",
    panel="#252e40",
    edge="#364159",
    cursor="#2c406b",
)
LIGHT = _theme(
    "kubewright-light",
    False,
    primary="#1f56c4",
    accent="#7a3db8",
    success="#17703a",
    warning="#8a5a00",
    error="#bd2130",
    foreground="#1d2433",
    background="#fcfcfe",
    surface="#edf0f6",
    panel="#dfe4ee",
    edge="#bcc5d6",
    cursor="#c9dafb",
)
