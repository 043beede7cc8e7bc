"""Watch several cameras at once, each in a thread with its own tracker, and take their events in one place.

python two_cameras.py [SOURCE...]     camera numbers, videos or streams; cameras 0 and 1 if none is named
"""

import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import edge_eyes

News = queue.SimpleQueue[tuple[int, edge_eyes.Event] | None]  # None: a source has ended


def follow(number: int, source: str, news: News, stop: threading.Event) -> None:
    try:
        with closing(
            edge_eyes.watch(camera=source) if source.isdecimal() else edge_eyes.watch(video=source)
        ) as results:
            for result in results:
                for event in result.events:
                    news.put((number, event))
                if stop.is_set():
                    return
    except BaseException:
        stop.set()
        raise
    finally:
        news.put(None)


def main(sources: list[str]) -> None:
    news, stop = News(), threading.Event()
    with ThreadPoolExecutor(len(sources)) as threads:
        followers = [threads.submit(follow, number, source, news, stop) for number, source in enumerate(sources)]
        try:
            for _ in followers:
                for number, event in iter(news.get, None):
                    print(f"source {number}  {event.time:.2f} s  {event.kind}")
        finally:
            stop.set()
    for follower in followers:
        follower.result()  # raises what went wrong in its thread


if __name__ == "__main__":
    main(sys.argv[1:] or ["0", "1"])
