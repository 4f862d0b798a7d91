import threading
import time
from itertools import count, islice

import pytest

from haarware.errors import InputError
from haarware.runtime.parallel import map_in_order, run_together, thread_count


@pytest.mark.parametrize("threads", [1, 3])
def test_results_keep_their_order_and_endless_input_is_read_lazily(threads):
    def square(number):
        time.sleep(number % 3 / 500)
        return number**2

    numbers = count()
    assert list(islice(map_in_order(square, numbers, threads), 30)) == [n**2 for n in range(30)]
    assert next(numbers) < 50


def test_results_come_before_an_error_in_the_input():
    def numbers():
        yield from range(5)
        raise InputError("cut short")

    found = []
    with pytest.raises(InputError, match="cut short"):
        found.extend(map_in_order(str, numbers(), 3))
    assert found == list("01234")


def test_an_error_on_another_thread_reaches_the_caller():
    both = threading.Barrier(2, timeout=10)

    def task():
        both.wait()
        if threading.current_thread() is not threading.main_thread():
            raise KeyError

    with pytest.raises(KeyError):
        run_together(task, 2)


def test_no_threads_is_bad_input():
    with pytest.raises(InputError, match="must be 1 to"):
        thread_count(0)
