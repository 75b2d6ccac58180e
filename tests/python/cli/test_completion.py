"""Completion: what the program offers, and what real shells make of it."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest


def offered(warpgauge, line):
    done = warpgauge("__complete", *line.split(" "))
    assert (done.returncode, done.stderr) == (0, "")
    return [entry.partition("\t")[0] for entry in done.stdout.splitlines()[1:]]


def test_every_command_and_option_of_the_help_is_offered(warpgauge):
    listed = warpgauge("--help").stdout.lower().partition("subcommands:")[2]
    commands = re.findall(r"(?m)^  ([a-z]+) ", listed)
    assert {"run", "check", "completion"} <= set(commands)
    assert offered(warpgauge, "") == sorted(commands)
    for command in commands:
        names = re.findall(
            r"(?m)^ {2,10}(-[\w,-]+(?: +--[\w,-]+)*)", warpgauge(command, "-h").stdout
        )
        expected = {name for group in names for name in re.findall(r"[\w-]+", group)}
        assert set(offered(warpgauge, f"{command} -")) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("run rms_n", ["rms_norm", "rms_norm_without_weight"]),
        ("run add,op/rot", ["add,op/rotary_embedding"]),
        ("run --dry-run add tern", ["ternary"]),
        ("run --out run --timing h", ["host", "hot"]),
        ("run rms_norm --dtype=bf16,fp1", ["--dtype=bf16,fp16"]),
        ("run rms_norm --impl c", ["cuda"]),
        ("run no_such --impl cub", ["cublas"]),
        ("run rms_norm --set ep", ["eps="]),
        ("run --set eps=1,pdl=", ["eps=1,pdl=off", "eps=1,pdl=on"]),
        ("run rope --set neox=on,o", ["neox=on,off"]),
        ("gemm --set beta=1,layout=nt,n", ["beta=1,layout=nt,nn"]),
        ("run rope --set neox=on,off,kv", ["neox=on,off,kv_heads="]),
        ("run rope --set pdl=on,o", []),
        ("run silu", ["silu_and_mul"]),
        ("gemm -M tf", ["tf32"]),
        ("gemm --layout t", ["tn", "tt"]),
        ("compare old ref:h1", ["ref:h100"]),
        ("compare old new --allow", ["--allow-missing"]),
        ("check --device ", ["all"]),
        ("run --seed ", []),
        ("no_such ", []),
    ],
)
def test_values_follow_from_the_words_before(warpgauge, line, expected):
    assert offered(warpgauge, line) == expected


@pytest.mark.parametrize(
    "line",
    [
        "run add --dry-run --timing",
        "run add --dry-run --sizes",
        "run add --dry-run --dtype",
        "run add --dry-run --impl",
        "run add --dry-run --model",
        "gemm 256 --dry-run --layout",
        "completion",
    ],
)
def test_each_offered_value_is_accepted(warpgauge, line):
    values = offered(warpgauge, f"{line} ")
    assert len(values) > 2
    for value in values:
        done = warpgauge(*line.split(), value)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("option", ["--format", "--page-size", "--lang", "--by"])
def test_each_offered_value_of_a_report_is_accepted(warpgauge, option):
    def blames_the_option(value):
        return f"{option}: " in warpgauge("report", "none", "-o", "a.pdf", option, value).stderr

    values = offered(warpgauge, f"report {option} ")
    assert values
    assert blames_the_option("bad")
    assert not any(map(blames_the_option, values))


def test_an_unknown_shell_is_refused(warpgauge):
    done = warpgauge("completion", "zhs")
    assert (done.returncode, done.stdout) == (2, "")
    assert "unknown shell 'zhs'" in done.stderr


class Terminal:
    """An interactive shell, in which `warpgauge` also logs the words of a line that is entered."""

    def __init__(self, command, setup, warpgauge):
        if not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]}; `tools/setup shells` installs it")
        home = warpgauge.folder
        (home / "bin").mkdir()
        (home / "bin/warpgauge").write_text(
            "#!/bin/sh\n"
            f'case $1 in *complet*) exec "{warpgauge.program.absolute()}" "$@"; esac\n'
            'printf "GOT:"; printf "<%s>" "$@"; echo :END\n'
        )
        (home / "bin/warpgauge").chmod(0o755)
        # With this folder there, fish starts no job that reads every manual page.
        (home / ".local/share/fish/generated_completions").mkdir(parents=True)
        env = {"PATH": f"{home}/bin:{os.environ['PATH']}", "HOME": str(home), "TERM": "dumb"}
        self.keyboard, screen = pty.openpty()
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=screen,
            stdout=screen,
            stderr=screen,
            cwd=home,
            env=env,
        )
        os.close(screen)
        self.enter(f"{setup}; warpgauge ready")

    def enter(self, keys):
        os.write(self.keyboard, f"{keys}\n".encode())
        shown = ""
        while not (found := re.search(r"GOT:<(.*)>:END", shown)):
            assert select.select([self.keyboard], [], [], 30)[0], shown
            shown += os.read(self.keyboard, 4096).decode(errors="replace")
        return found[1].split("><")

    def close(self):
        self.shell.kill()
        self.shell.wait()
        os.close(self.keyboard)


ZSH = ["zsh", "-f"]
COMPINIT = "autoload -U compinit; compinit -u -D"
KEYS = {
    "ru\trotary_\t--dty\tbf\t": ["run", "rotary_embedding", "--dtype", "bf16"],
    "run op/rot\t--dtype=bf16,fp1\t": ["run", "op/rotary_embedding", "--dtype=bf16,fp16"],
    "run rms_norm --set ep\t1,pdl=of\t": ["run", "rms_norm", "--set", "eps=1,pdl=off"],
    "compare ref:h1\tmy\t": ["compare", "ref:h100", "my results.jsonl"],
    "run --plugin=ker\t": ["run", "--plugin=kernel.py"],
    "check --out ke\tx": ["check", "--out", "kept/x"],
    "run --seed ker\t": ["run", "--seed", "ker"],
}


@pytest.mark.parametrize(
    ("command", "setup"),
    [
        (["bash", "--norc"], 'eval "$(warpgauge completion bash)"'),
        (ZSH, f'{COMPINIT}; eval "$(warpgauge completion zsh)"'),
        (ZSH, f"warpgauge completion zsh >bin/_warpgauge; fpath+=~/bin; {COMPINIT}"),
        (["fish", "--no-config"], "warpgauge completion fish | source"),
    ],
    ids=["bash", "zsh", "zsh-fpath", "fish"],
)
def test_tab_completes_in_a_shell(warpgauge, command, setup):
    for name in ("my results.jsonl", "kernel.py"):
        (warpgauge.folder / name).touch()
    (warpgauge.folder / "kept").mkdir()
    terminal = Terminal(command, setup, warpgauge)
    try:
        assert {keys: terminal.enter(f"warpgauge {keys}") for keys in KEYS} == KEYS
    finally:
        terminal.close()
