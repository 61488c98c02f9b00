"""The claims of `color`."""

from gapless.verification.agreement import claim_bound
from gapless.verification.audit import Audit, is_count


def examine_coloring(audit: Audit, _: object) -> None:
    claim_bound(audit)
    # The proof's files are for a DRUP checker. What they prove must follow from the run's bound.
    if (written := audit.take("proof_bound")) is not None:
        bound = audit.result.exact.bound if audit.result.exact else None
        follows = is_count(written) and bound is not None and written <= bound
        audit.expect(follows, "the bound of the written proof is above the run's")
