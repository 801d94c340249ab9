"""Uses the plug-in through petsc4py. The oracle is PETSc's own product."""

import pathlib
import tempfile
import unittest

import numpy as np
from petsc4py import PETSc

Reason = PETSc.KSP.ConvergedReason
WORLD = PETSc.COMM_WORLD


def grid(side, *, kind="aij", block=1, shift=1e-2, wind=0.0):
    a = PETSc.Mat().createAIJ(block * side * side, bsize=block, nnz=(5 * block, 5 * block))
    coupling = np.eye(block) + 0.2 * (1 - np.eye(block))
    for node in range(*(row // block for row in a.getOwnershipRange())):
        i, j = node % side, node // side
        near = [(-1, i > 0), (1, i < side - 1), (-side, j > 0), (side, j < side - 1)]
        weights = {node + step: 1 + wind * (step == -1) for step, exists in near if exists}
        a.setValuesBlocked([node], [node], (shift + sum(weights.values())) * coupling)
        for other, weight in weights.items():
            a.setValuesBlocked([node], [other], -weight * coupling)
    a.assemble()
    if kind == "sbaij":
        a.setOption(PETSc.Mat.Option.SYMMETRIC, True)
    return a if kind == "aij" else a.convert(kind)


def solver(a, p=None, **options):
    """Like FEniCSx, it takes the options away once they have been read."""
    ksp = PETSc.KSP().create(WORLD)
    ksp.setOptionsPrefix("test_")
    ksp.setOperators(a, p)
    ksp.setTolerances(rtol=1e-9)
    given = PETSc.Options("test_")
    for name, value in options.items():
        given[name] = value
    try:
        ksp.setFromOptions()
    finally:
        for name in options:
            del given[name]
    return ksp


def load(a):
    b = a.createVecLeft()
    b.array[:] = np.cos(np.arange(*b.getOwnershipRange()))
    return b


def residual(a, b, x, *, transposed=False):
    r = b.duplicate()
    (a.multTranspose if transposed else a.mult)(x, r)
    return (r - b).norm() / b.norm()


def view(ksp):
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "view.txt")
        viewer = PETSc.Viewer().createASCII(str(path), comm=WORLD)
        ksp.view(viewer)
        viewer.destroy()
        return path.read_text() if WORLD.rank == 0 else None


class PlugIn(unittest.TestCase):
    def solve(self, ksp, b=None, tolerance=1.01e-9):
        a = ksp.getOperators()[0]
        b = load(a) if b is None else b
        x = a.createVecRight()
        ksp.solve(b, x)
        self.assertEqual(ksp.getConvergedReason(), Reason.CONVERGED_RTOL)
        self.assertLess(residual(a, b, x), tolerance)
        return x

    def expect_in_view(self, ksp, text):
        if (shown := view(ksp)) is not None:
            self.assertIn(text, shown)

    def test_every_kind_of_matrix_gives_the_same_bits(self):
        first, *others = (
            self.solve(
                solver(grid(20, kind=kind, block=2), ksp_type="ferrule", ferrule_precond="amg")
            )
            for kind in ("aij", "baij", "sbaij")
        )
        self.assertTrue(all(first.equal(other) for other in others))

    def test_the_pc_serves_petscs_methods(self):
        for method, wind in (("cg", 0), ("gmres", 5), ("bicg", 5)):
            ksp = solver(
                grid(60, wind=wind),
                ksp_type=method,
                pc_type="ferrule",
                ksp_norm_type="unpreconditioned",
            )
            self.solve(ksp, tolerance=2e-9)
            self.assertLess(ksp.getIterationNumber(), 30)
            self.expect_in_view(ksp, "preconditioner: amg")

    def test_tolerances_limits_and_the_first_guess_are_petscs(self):
        a = grid(30)
        b, x = load(a), a.createVecRight()
        ksp = solver(a, ksp_type="ferrule", ferrule_precond="jacobi", ksp_max_it=5)
        ksp.solve(b, x)
        self.assertEqual((ksp.getConvergedReason(), ksp.getIterationNumber()), (-3, 5))
        ksp.setTolerances(atol=1e-3, max_it=1000)
        ksp.solve(b, x)
        self.assertEqual(ksp.getConvergedReason(), Reason.CONVERGED_ATOL)
        self.assertAlmostEqual(ksp.getResidualNorm(), residual(a, b, x) * b.norm())
        ksp.setInitialGuessNonzero(True)
        ksp.solve(b, x)
        self.assertEqual(ksp.getIterationNumber(), 0)

    def test_monitors_and_a_test_of_convergence_see_each_iteration(self):
        a = grid(30)
        b, x = load(a), a.createVecRight()
        ksp = solver(a, ksp_type="ferrule", ferrule_precond="amg")
        seen = []
        ksp.setMonitor(lambda ksp, k, norm: seen.append((k, norm, ksp.buildResidual().norm())))
        ksp.setConvergenceHistory()
        self.solve(ksp)
        counts, norms, true_norms = zip(*seen, strict=True)
        self.assertEqual(counts, tuple(range(ksp.getIterationNumber() + 1)))
        np.testing.assert_allclose(norms, true_norms, rtol=1e-3)
        np.testing.assert_array_equal(ksp.getConvergenceHistory(), norms)
        ksp.setConvergenceTest(lambda ksp, k, norm: Reason.CONVERGED_ITS if k == 3 else 0)
        ksp.solve(b, x)
        self.assertEqual((ksp.getConvergedReason(), ksp.getIterationNumber()), (4, 3))

    def test_new_values_and_a_new_pattern_are_followed(self):
        for options in ({"ksp_type": "ferrule"}, {"ksp_type": "fgmres", "pc_type": "ferrule"}):
            a = grid(30)
            ksp = solver(a, ferrule_precond="direct", **options)
            for change in (lambda: None, lambda a=a: a.shift(1)):
                change()
                self.solve(ksp)
                self.assertEqual(ksp.getIterationNumber(), 1)
            a.setOption(PETSc.Mat.Option.NEW_NONZERO_ALLOCATION_ERR, False)
            a[0, 500] = 0.5
            a.assemble()
            self.solve(ksp)
            self.assertEqual(ksp.getIterationNumber(), 1)
            ksp.getPC().setReusePreconditioner(True)
            a.shift(0.5)
            self.solve(ksp)
            self.assertGreater(ksp.getIterationNumber(), 1)

    def test_a_matrix_with_no_entries_takes_another_to_precondition(self):
        p = grid(30)

        class Doubled:
            def mult(self, _, x, y):
                p.mult(2 * x, y)

        a = PETSc.Mat().createPython(p.getSizes(), Doubled(), comm=WORLD)
        a.setUp()
        ksp = solver(a, p, ksp_type="ferrule", ferrule_precond="amg")
        self.solve(ksp)
        self.assertLess(ksp.getIterationNumber(), 20)

    def test_a_transposed_solve(self):
        a = grid(20, wind=3)
        b, x = load(a), a.createVecRight()
        solver(a, ksp_type="ferrule").solveTranspose(b, x)
        self.assertLess(residual(a, b, x, transposed=True), 1.01e-9)

    def test_null_spaces_and_coordinates_are_used(self):
        a = grid(30, shift=0)
        constants = PETSc.NullSpace().create(constant=True, comm=WORLD)
        a.setNullSpace(constants)
        b = load(a)
        constants.remove(b)
        self.assertLess(abs(self.solve(solver(a, ksp_type="ferrule"), b).sum()), 1e-9)

        def with_amg(a):
            return solver(a, ksp_type="ferrule", ferrule_precond="amg", ferrule_amg_max_levels=2)

        def coarse_rows(ksp):
            self.solve(ksp)
            shown = view(ksp)
            return shown and int(shown.partition("level 1: ")[2].split()[0])

        a = grid(20, block=2)
        plain = coarse_rows(with_amg(a))
        ksp = with_amg(a)
        nodes = np.arange(*(row // 2 for row in a.getOwnershipRange()))
        ksp.getPC().setCoordinates(np.stack([nodes % 20, nodes // 20], axis=1).astype(float))
        with_rotation = coarse_rows(ksp)
        a.setNearNullSpace(PETSc.NullSpace().create(vectors=[load(a) / load(a).norm()], comm=WORLD))
        with_one_vector = coarse_rows(with_amg(a))
        if WORLD.rank == 0:
            self.assertEqual(with_rotation, 3 * with_one_vector)
            self.assertGreater(plain, with_one_vector)

    def test_the_view_has_the_policys_steps(self):
        a = grid(50, shift=-0.7)
        ksp = solver(a, ksp_type="ferrule", pc_type="ilu", ferrule_restart=40)
        if WORLD.rank == 0:
            ksp.setMonitor(lambda *_: None)
        self.solve(ksp)
        self.expect_in_view(ksp, "option: restart=40")
        self.expect_in_view(ksp, "step 1: cg with jacobi")
        self.expect_in_view(ksp, "with direct")

    def test_options_outlive_a_change_of_the_pc(self):
        ksp = solver(grid(10), ksp_type="ferrule", ferrule_precond="direct", ferrule_device="host")
        ksp.getPC().setType("jacobi")
        self.solve(ksp)
        self.assertEqual(ksp.getIterationNumber(), 1)
        self.expect_in_view(ksp, "option: precond=direct")

    def test_errors_become_petscs(self):
        a = grid(5)
        for options, cause in (
            ({"ferrule_precnd": "amg"}, "the nearest is 'precond'"),
            ({"ferrule_amg.max_levels": 0}, "1 to 100"),
            ({"ferrule_device": "abacus"}, "abacus"),
        ):
            with self.assertRaisesRegex(PETSc.Error, cause):
                solver(a, ksp_type="ferrule", **options).solve(load(a), a.createVecRight())


unittest.main()
