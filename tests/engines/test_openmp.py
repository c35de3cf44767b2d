import threading

import pytest

from engines.openmp import load_aside


def test_the_loading_thread_has_ended_when_the_model_arrives():
    assert not load_aside(threading.current_thread).is_alive()


def test_a_failure_to_load_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        load_aside(lambda: 1 / 0)
