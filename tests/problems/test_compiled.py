from gapless.problems.compiled import kernel


def test_a_kernel_runs_where_no_cache_can_be_kept():
    # Like a function in a read-only install without a home folder, this one has no cache folder.
    without_a_file = eval("lambda number: number + 1")
    assert kernel(without_a_file)(1) == 2
