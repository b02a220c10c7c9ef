from fuzz import fuzz


def test_damage_behind_valid_checksums_gives_only_our_errors():
    outcomes = fuzz(600)
    assert min(outcomes["accepted"], outcomes["refused"]) > 300
