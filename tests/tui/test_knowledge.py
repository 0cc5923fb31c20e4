from tests.cli.test_knowledge import site
from tests.tui.driving import opened

__all__ = ["site"]


async def test_the_knowledge_base_is_shown_and_updated_from_a_mirror(bare, site, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    async with opened() as operator:
        assert (await operator.report("Knowledge base")).text.startswith("Data of 2026-09-15")
        await operator.report("Update the knowledge base", mirror=site.url)
        assert (await operator.report("Knowledge base")).text.startswith("Data of 2026-09-30")
