from gapless.problems.compiled import kernel


def test_a_kernel_runs_where_no_cache_can_be_kept():
    # Like a function in a read-only install without a home folder, this one has no cache folder.
    without_a_file = eval("lambda number: number + 1")
    assert kernel(without_a_file)(1) == 2


def test_an_edit_anywhere_in_the_solvers_renames_a_kernels_cache(monkeypatch):
    names = set()
    for state in ("before", "after"):
        monkeypatch.setattr("gapless.problems.compiled.source_hash", lambda *_, s=state: s)
        names.add(kernel(lambda: 0)._cache._impl.filename_base)
    assert len(names) == 2
