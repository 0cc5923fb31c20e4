"""The columns of a list of versions."""

from bootstrap.run.offers import Offer
from tui.text import plain, support
from tui.widgets.table import Column

OFFER_COLUMNS: tuple[Column[Offer], ...] = (
    Column("Version", lambda offer: plain(offer.version, "bold")),
    Column("Support", lambda offer: support(offer.end_of_life)),
    Column("Open CVEs", lambda offer: str(offer.open_cves), 0),
)
