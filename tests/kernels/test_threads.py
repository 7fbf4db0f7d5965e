import threading

import numpy as np
import pytest
from numba import get_num_threads

from kernels.threads import Meanwhile, in_parallel, side_by_side


def count(first, end, calls):
    calls[first:end] += 1


@pytest.mark.parametrize("items", [0, 1, 19, 20, 1001])
def test_each_item_is_worked_once(items):
    calls = np.zeros(items, int)
    in_parallel(count, items, 10, calls)
    assert (calls == 1).all()


def test_an_error_in_a_thread_is_raised():
    with pytest.raises(TypeError):
        in_parallel(count, 1000, 10, None)


def test_work_within_work_does_not_wait_for_a_thread():
    calls = np.zeros((40, 100), int)

    def rows(first, end):
        for row in calls[first:end]:
            in_parallel(count, 100, 10, row)

    Meanwhile(lambda: in_parallel(rows, 40, 1)).result()
    assert (calls == 1).all()


def test_work_done_meanwhile_is_done_once():
    done = []
    works = [Meanwhile(lambda number=number: done.append(number) or number) for number in range(50)]
    assert [work.result() for work in 2 * works] == 2 * list(range(50))
    assert sorted(done) == list(range(50))


def test_works_side_by_side_keep_their_order_and_raise_the_first_error():
    assert side_by_side([lambda number=number: number for number in range(50)]) == list(range(50))
    with pytest.raises(KeyError):
        side_by_side([int, lambda: {}[0], *[lambda: 1 / 0] * 20])


def test_a_thread_that_waits_helps_with_the_parts_of_that_work_and_with_no_other():
    began, threads = threading.Event(), {}
    both = threading.Barrier(min(2, get_num_threads()), timeout=30)

    def part():
        both.wait()  # passes only if a second thread does the other part
        return threading.get_ident()

    def work():
        began.set()
        return side_by_side([part, part])

    running = Meanwhile(work)
    assert both.parties == 1 or began.wait(30)
    other = Meanwhile(lambda: threads.setdefault("other", threading.get_ident()))
    assert len(set(running.result())) == both.parties
    assert threads.get("other") != threading.get_ident()
    other.result()
