import pytest

from pdpe_r.cli import main


@pytest.fixture
def pdpe_r_command(capsys):
    """Runs the command in this process, and gives its status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        return exit.value.code, *capsys.readouterr()

    return run
