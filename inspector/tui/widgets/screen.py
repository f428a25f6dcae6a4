"""The base of every screen and dialog."""

from textual.geometry import Size
from textual.messages import Update
from textual.screen import Screen


class SettlingScreen(Screen[None]):
    """After a change of layout it paints once, when its widgets have drawn themselves at their new sizes.

    Textual would also paint before they have. That frame takes as long, and is seen only as a flicker.
    """

    _is_laying_out = False
    _is_painted = True

    def _refresh_layout(self, size: Size | None = None, scroll: bool = False) -> None:
        self._is_laying_out = True
        super()._refresh_layout(size, scroll)
        self._is_laying_out = False
        self.post_message(Update(self))

    def _compositor_refresh(self) -> None:
        self._is_painted = not self._is_laying_out
        if self._is_painted:
            super()._compositor_refresh()

    async def _invoke_and_clear_callbacks(self) -> None:
        """What was given to `call_after_refresh` waits for the frame that is really painted."""
        if self._is_painted:
            await super()._invoke_and_clear_callbacks()
