"""The command's questions, each with whole commands to paste."""

import shlex

from tests.cli.samples import load
from tests.data.test_questions import IN_DOUBT, X, y


def test_every_command_in_one_message_runs_without_a_second_round(tmp_path, pdpe_r_command):
    columns = {f"v {case}": values for case, (_, values) in list(IN_DOUBT.items())[3:11:2]}
    path = tmp_path / "a.csv"
    X.assign(**columns, died=y + 1).to_csv(path, index=False)
    start = ["explain", path, "--target", "died", "--out", tmp_path / "out"]
    status, _, message = pdpe_r_command(*start)
    commands = [shlex.split(line) for line in message.splitlines() if "pdpe-r explain" in line]
    assert (status, message.startswith("5 question"), len(commands)) == (1, True, 12)
    assert not (tmp_path / "out").exists()
    for words in commands:
        assert "age" in load(path, *words[3:]).frame
