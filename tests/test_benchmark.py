from timing import race


def test_a_race_warms_up_takes_turns_and_gives_the_ratio_of_each_round(capfd):
    calls = []

    def runner(name, *times):
        left = iter(times)
        return lambda rows: calls.append((name, len(rows))) or next(left)

    race({"work": runner("ours", 99, 1, 2, 4)}, {"peer": runner("peer", 0.1, 3, 4, 20)}, 3, range(100))
    assert calls == [("ours", 16), ("peer", 16), *[("ours", 100), ("peer", 100)] * 3]
    assert capfd.readouterr().out == "| work | peer | 50.0 rows/s | 25.0 rows/s | 3.00 | 2.00 to 5.00 |\n"
