def test_minus_99_taken_for_a_rejection_is_found_and_its_twin_passes(fuzz_example):
    assert "believes 'a' is failed" in fuzz_example("fyers_99", breaks="dead-means-dead")
    assert "retry-after-honored: waived" in fuzz_example("fyers_99_fixed", breaks=None)
