"""Copying a reply's chunks as the script reads them."""

from __future__ import annotations

from collections.abc import Iterator

from ..writer import Exchange


def copied(chunks: Iterator[bytes], exchange: Exchange) -> Iterator[bytes]:
    try:
        for chunk in chunks:
            exchange.chunks.append(chunk)
            yield chunk
    except GeneratorExit:  # the reader may go on later; closing the response ends the exchange
        raise
    except BaseException as error:
        exchange.finish(error)
        raise
    exchange.finish()
