import itertools
import threading

import pytest

from followspot.media.prefetch import FILE_THREADS, in_bursts, map_ahead, prefetch


def test_items_come_in_order_from_another_thread():
    items = list(prefetch(((n, threading.get_ident()) for n in range(20)), 3))
    assert [n for n, _ in items] == list(range(20))
    assert threading.get_ident() not in {thread for _, thread in items}


def test_an_error_arrives_after_the_items_before_it():
    items = prefetch((1 / n for n in (1, 2, 0, 4)), 8)
    assert [next(items), next(items)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_it_stays_bounded_and_closes_its_source():
    made = []

    def endless():
        try:
            for n in itertools.count():
                made.append(n)
                yield n
        finally:
            made.append("closed")

    items = prefetch(endless(), 3)
    next(items)
    items.close()
    assert made[-1] == "closed" and len(made) <= 5


def test_work_ahead_keeps_its_order_and_its_bounds():
    started = []
    squares = map_ahead(lambda n: started.append(n) or n * n, range(10**9))
    assert list(itertools.islice(squares, 9)) == [n * n for n in range(9)]
    squares.close()
    assert len(started) <= 9 + FILE_THREADS
    assert list(map_ahead(str, [])) == []


def test_bursts_are_bounded_and_lose_nothing_to_an_error():
    assert [len(burst) for burst in in_bursts((n for n in range(19)), 3600)] == [8, 8, 3]
    assert list(filter(None, in_bursts((n for n in range(3)), 0))) == [[0], [1], [2]]
    bursts = in_bursts((1 / n for n in (1, 2, 0, 4)), 3600)
    assert next(bursts) == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(bursts)
