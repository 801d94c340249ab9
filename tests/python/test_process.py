import re
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ferrule


def output_of(program, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(program), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_importing_touches_no_gpu():
    maps = output_of("import ferrule; print(open('/proc/self/maps').read())")
    assert "_native" in maps and "libcuda" not in maps and "/dev/nvidia" not in maps


def test_importing_leaves_scipy_for_later():
    program = """
        import sys, ferrule

        print("scipy" in sys.modules, "amg" in dir(ferrule), hasattr(ferrule, "lu"))
        from ferrule import *
        print(amg.__name__)
    """
    assert output_of(program).split() == ["False", "True", "False", "amg"]


def test_a_fork_works_before_the_first_use_and_is_an_error_after(device):
    program = """
        import os, sys, ferrule

        def in_child():
            if os.fork() == 0:
                try:
                    print(ferrule.norm2([3, 4], context=sys.argv[1]))
                except ferrule.UsageError as error:
                    print(error)
                sys.exit()
            assert os.wait()[1] == 0

        in_child()
        solver = ferrule.Solver([[2]], context=sys.argv[1])
        in_child()
        assert solver.solve([2])[1].converged
    """
    before, after = output_of(program, device).splitlines()
    assert before == "5.0" and "forked" in after and "spawn" in after


def test_ctrl_c_from_another_thread_stops_a_long_solve(device):
    # The thread can run only if the solve has released the GIL. Left alone, this takes hours.
    program = """
        import os, signal, sys, threading, numpy, scipy.sparse, ferrule

        signal.signal(signal.SIGINT, signal.default_int_handler)
        n = 3_000_000
        matrix = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))
        options = {"method": "cg", "precond": "none", "max_iterations": 10**9, "rtol": 0}
        solver = ferrule.Solver(matrix, context=sys.argv[1], **options)
        b = numpy.random.default_rng(1).random(n)
        try:
            threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
            solver.solve(b)
        except KeyboardInterrupt:
            print("interrupted", solver.solve(0 * b)[1].reason)
    """
    assert output_of(program, device) == "interrupted converged"


def test_ctrl_c_stops_gmres_within_its_cycle():
    # A handler that runs again and again at one instruction is being called from within the solve.
    # The profile counts the products, which shows how far the one cycle got.
    program = """
        import os, signal, numpy
        os.environ["FERRULE_PROFILE"] = "1"
        os.dup2(1, 2)
        import ferrule

        places = []

        def interrupt(number, frame):
            places.append((frame.f_code, frame.f_lasti))
            if places[-3:] == 3 * places[-1:]:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise KeyboardInterrupt

        matrix = ferrule.model_problem("poisson2d:300")
        options = {"method": "gmres", "precond": "none", "restart": 600, "max_iterations": 600}
        solver = ferrule.Solver(matrix, context=ferrule.Context("host", threads=1), **options)
        b = numpy.random.default_rng(1).random(90_000)
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        try:
            solver.solve(b, rtol=0)
        except KeyboardInterrupt:
            print("interrupted", flush=True)
    """
    output = output_of(program)
    assert output.startswith("interrupted")
    assert 0 < int(re.search(r"^ +product +(\d+)", output, re.MULTILINE)[1]) < 600


@pytest.mark.parametrize("work", ["long solve", "short calls", "monitor", "operator"])
def test_python_exits_cleanly_while_a_daemon_thread_works(device, work):
    program = """
        import sys, threading, time, numpy, scipy.sparse.linalg, ferrule

        device, work = sys.argv[1:]
        matrix = ferrule.model_problem("poisson2d:200")
        b = numpy.random.default_rng(1).random(40_000)
        options = {"method": "gmres", "restart": 2, "precond": "none", "rtol": 0}
        if work == "monitor":
            options["monitor"] = lambda iteration, residual: time.sleep(0.001)
        if work == "operator":
            matrix = scipy.sparse.linalg.aslinearoperator(matrix)
        has_started = threading.Event()

        def keep_working():
            solver = ferrule.Solver(matrix, context=device, **options)
            solver.solve(0 * b)
            has_started.set()
            while True:
                ferrule.norm2(b, context=device) if work == "short calls" else solver.solve(b)

        class SlowToEnd:
            # The thread then asks for the GIL while Python shuts down.
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        sys.slow_to_end = SlowToEnd()
        threading.Thread(target=keep_working, daemon=True).start()
        has_started.wait()
        time.sleep(0.05)
        print("done")
    """
    assert output_of(program, device, work) == "done"


def test_threads_solve_at_once_with_or_without_one_context(device):
    matrix = ferrule.model_problem("poisson2d:20")
    b = np.ones(400)
    expected, _ = ferrule.solve(matrix, b, context="host")
    start = threading.Barrier(4)

    def solve(context):
        start.wait()
        return ferrule.solve(matrix, b, context=context)[0]

    shared = ferrule.Context(device)
    with ThreadPoolExecutor(4) as pool:
        for x in pool.map(solve, [device, device, shared, shared] * 3):
            np.testing.assert_array_equal(x, expected)
