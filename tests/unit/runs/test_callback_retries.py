import pytest

from tasks.pipeline.callbacks import calculate_retry_delay


@pytest.mark.parametrize(("retry_after_s", "minimum_s"), [(None, 60), (1, 60), (-5, 60), (500, 500)])
def test_the_delay_has_jitter_and_is_never_shorter_than_retry_after(retry_after_s, minimum_s):
    delays = {calculate_retry_delay("http_503", 4, retry_after_s) for _ in range(50)}
    assert len(delays) > 1
    assert minimum_s <= min(delays) <= max(delays) <= minimum_s * 1.2


@pytest.mark.parametrize(
    ("error", "attempt_count"), [("http_410", 1), ("blocked_address", 1), ("timeout", 11)]
)
def test_a_permanent_error_or_the_last_attempt_is_not_retried(error, attempt_count):
    assert calculate_retry_delay(error, attempt_count, 5) is None
