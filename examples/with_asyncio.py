"""Await results in an asyncio program, whose other tasks go on meanwhile.

python with_asyncio.py [VIDEO]        camera 0 if no video is named
"""

import asyncio
import sys
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import edge_eyes


async def in_background(results: Generator[edge_eyes.Result, None, None]) -> AsyncGenerator[edge_eyes.Result, None]:
    """One thread both reads and closes, so a cancelled task frees the camera after the frame in hand."""
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor(max_workers=1) as thread:
        try:
            while result := await loop.run_in_executor(thread, next, results, None):
                yield result
        finally:
            await loop.run_in_executor(thread, results.close)


async def main(video: str | None) -> None:
    results = edge_eyes.watch(video=video) if video else edge_eyes.watch(camera=0)
    async with aclosing(in_background(results)) as stream:
        async for result in stream:
            for event in result.events:
                print(f"{event.time:.2f} s  {event.kind}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else None))
