import re
from pathlib import Path
from xml.etree import ElementTree

from docs import pictures
from inspector.tui.keys import KEYS
from inspector.tui.panes import PANES

PAGE = (Path(pictures.__file__).with_name("screen.md")).read_text(encoding="utf-8")


def test_the_page_names_every_key_pane_and_picture():
    assert not [key.shown for group in KEYS.values() for key in group if f"`{key.shown}`" not in PAGE]
    assert not [pane.label for pane in PANES.values() if f"| {pane.label} |" not in PAGE]
    assert set(re.findall(r"pictures/(\w+)\.svg", PAGE)) == set(pictures.PICTURES)


async def test_a_picture_can_be_drawn():
    text = "".join(ElementTree.fromstring(await pictures.draw(pictures.PICTURES["simulation"])).itertext())
    assert "read_log(auth)" in text
    assert "needless" in text
