"""A shell leaves the program that embeds it as it found it."""

import signal
import sys

from support.commands import run_script


def test_the_recursion_limit_is_restored():
    before = sys.getrecursionlimit()
    deep = "f() { if (($1)); then f $(($1 - 1)); else echo bottom; fi; }; f 90"
    assert run_script(deep).stdout == b"bottom\n"
    assert b"limits.nesting" in run_script("f() { f; }; f").stderr
    assert sys.getrecursionlimit() == before


def test_the_alarm_is_restored():
    def handler(number, frame):
        raise AssertionError("the shell's own alarm reached the program")

    earlier = signal.signal(signal.SIGALRM, handler), signal.setitimer(signal.ITIMER_REAL, 1000)
    try:
        assert run_script("timeout 9 timeout 0.02 sh -c 'while :; do :; done'").status == 124
        assert signal.getsignal(signal.SIGALRM) is handler
        assert 900 < signal.getitimer(signal.ITIMER_REAL)[0] < 1000
    finally:
        signal.setitimer(signal.ITIMER_REAL, *earlier[1])
        signal.signal(signal.SIGALRM, earlier[0])
