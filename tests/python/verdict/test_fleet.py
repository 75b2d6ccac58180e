"""`warpgauge fleet`, on synthetic fleets."""

import json
import random
import resource

import pytest
from made_up import ROW
from synthetic_fleet import host_of, uuid_of, write

from devtools.host import ROOT


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "fleet"


def fill(folder, ranks=32, skip=()):
    for rank in set(range(ranks)) - set(skip):
        write(folder, rank, ranks)


def assess(warpgauge, *words, **options):
    done = warpgauge("fleet", "fleet", "--json", *words, **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.unsanitized("caps memory")
def test_of_10000_every_slow_card_is_named_and_no_other_within_1_gb(warpgauge, folder):
    planted = random.Random(9).sample(range(10_000), 60)
    slow = {rank: ["memory/dram", "health/tensor"][rank % 2] for rank in planted}
    for rank in range(10_000):
        write(folder, rank, 10_000, slow=slow.get(rank, ""))
    code, fleet = assess(
        warpgauge, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    )
    named = {(o["host"], o["uuid"], o["measurement"].split()[0]) for o in fleet["outliers"]}
    assert named == {(host_of(rank), uuid_of(rank), part) for rank, part in slow.items()}
    assert fleet["drain"] == sorted({host_of(rank) for rank in planted})
    assert (code, fleet["gpus"], len(fleet["models"])) == (1, 10_000, 2)


def test_a_healthy_fleet_passes_and_is_drawn(warpgauge, folder):
    fill(folder)
    done = warpgauge("fleet", "fleet", "-o", "fleet.html")
    assert done.returncode == 0
    assert "No host needs draining" in done.stdout
    assert (folder.parent / "fleet.html").read_text().count("<svg") >= 12


def test_one_node_is_enough_for_an_outlier(warpgauge, folder):
    fill(folder, 8, skip=[3])
    write(folder, 3, 8, slow="health/tensor")
    assert uuid_of(3) in warpgauge("fleet", "fleet").stdout
    assert warpgauge("fleet", "fleet", "--drain").stdout == "node0000\n"
    assert assess(warpgauge, "--min-effect", "15%")[0] == 0


@pytest.mark.parametrize(
    ("verdict", "code", "drain"), [("warn", 0, []), ("untested", 3, []), ("fail", 1, ["node0001"])]
)
def test_verdicts_decide_the_exit_code(warpgauge, folder, verdict, code, drain):
    fill(folder, skip=[9])
    write(folder, 9, 32, verdict=verdict)
    found, fleet = assess(warpgauge)
    assert (found, fleet["drain"]) == (code, drain)
    assert [gpu["reason"] for gpu in fleet["not_passed"]] == ["ecc: a made-up count"]


def test_ranks_and_hosts_that_never_reported(warpgauge, folder):
    fill(folder, skip=[2, *range(24, 32)])
    (folder.parent / "hosts").write_text("node[0000-0003]\n")
    code, fleet = assess(warpgauge, "--expect", "hosts")
    assert (code, fleet["missing_hosts"]) == (1, ["node0003"])
    assert fleet["missing_ranks"] == [{"job": "1.0", "of": 32, "ranks": [2, *range(24, 32)]}]
    assert "2, 24-31" in warpgauge("fleet", "fleet").stdout


def test_an_older_result_does_not_stand_in_for_a_silent_rank(warpgauge, folder):
    fill(folder, 8)
    for rank in range(7):
        write(folder, rank, 8, job="2.0")
    assert assess(warpgauge)[1]["missing_ranks"] == [{"job": "2.0", "of": 8, "ranks": [7]}]


@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: "x" + text, lambda text: text[:-40]]
)
def test_a_damaged_file_is_untested_and_hides_no_other(warpgauge, folder, damage):
    fill(folder, skip=[5])
    path = write(folder, 5, 32)
    path.write_text(damage(path.read_text()))
    code, fleet = assess(warpgauge)
    assert code != 0
    assert fleet["gpus"] == 32
    assert [(g["host"], g["verdict"]) for g in fleet["not_passed"]] == [("node0000", "untested")]


@pytest.mark.parametrize(
    "content",
    [
        b"node0000\nnode0001\ngone\n",
        b"\xef\xbb\xbfHostname\r\nNODE0000\r\n\r\nnode0001.example.org\r\ngone",
        "node0000\r\nnode0001\r\ngone\r\n".encode("utf-16"),
        b"# rack 1\nnode0000 slots=8\nnode0001:8  # new\ngone max_slots=8\ngone\n",
        b'"node0000";;\r"node0001";;\r"gone";;\r',
        b"node000[0,1],gone",
        b"rack,host\nr1,node0000\n,node0001\nr2, gone\n",
        b"NODELIST   NODES STATE\nnode[0000-0001]  2 idle\ngone   1 down\n",
        b"PARTITION AVAIL NODES STATE NODELIST\ngpu* up 3 idle node[0000-0001],gone\nx up 0 n/a\n",
        b"Mon Jul 1 12:00:00 2030\nNODES RESERVATION NODELIST\n2    node000[0-1]\n1 r7 gone\n",
        b"REASON USER NODELIST\nNot responding slurm gone\n",
        b"NODES|HOSTNAMES|STATE\n1|node0000|idle\n1|gone|down*\n",
        b'nodes,nodelist\n2,"node0000,gone"\n',
        b"rack\thost\tnote\n\tnode0000\tnew fan\nr 2\tgone\t\n",
    ],
)
def test_lists_of_hosts_as_people_save_them(warpgauge, folder, content):
    fill(folder, 16)
    (folder.parent / "hosts").write_bytes(content)
    assert assess(warpgauge, "--expect", "hosts")[1]["missing_hosts"] == ["gone"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no hosts"),
        ("a\nnode[3-1]", "hosts:2: '3-1' is not a range"),
        ("gpu up infinite 4 idle node[0-3]", "'4' is a number, and not a host"),
        ("node[1", "is not the name of a host"),
        ("n[0-99999999999]", "at most 1,000,000"),
    ],
)
def test_a_bad_list_is_refused(warpgauge, folder, content, message):
    fill(folder, 8)
    (folder.parent / "hosts").write_text(content)
    done = warpgauge("fleet", "fleet", "--expect", "hosts")
    assert done.returncode == 2
    assert message in done.stderr


def add_run(path, status, impl="cuda", name="later"):
    run = json.loads(path.read_text().splitlines()[0]) | {"id": name, "command": ["w", "run"]}
    row = ROW | {"run": name, "impl": impl, "status": status, "reason": "made up"}
    with path.open("a") as stream:
        stream.writelines(json.dumps(each) + "\n" for each in (run, row))


def test_a_later_run_clears_its_own_failure_and_not_a_checks(warpgauge, folder):
    add_run(write(folder, 0, 0, verdict="fail"), "ok")
    path = write(folder, 8, 0)
    add_run(path, "timeout", impl="torch_compile")
    assert assess(warpgauge)[1]["drain"] == ["node0000"]
    add_run(path, "wrong", name="2")
    assert assess(warpgauge)[1]["drain"] == ["node0000", "node0001"]
    add_run(path, "ok", name="3")
    assert assess(warpgauge)[1]["drain"] == ["node0000"]


def test_results_at_the_top_hide_no_host(warpgauge, folder):
    path = write(folder, 0, 1, verdict="fail")
    (folder / "results.jsonl").write_text(path.read_text().replace('"fail"', '"pass"'))
    assert assess(warpgauge)[1]["drain"] == ["node0000"]


def test_a_host_with_a_gpu_fewer_is_no_pass(warpgauge, folder):
    for rank in set(range(48)) - {17}:
        write(folder, rank, 0)
    code, fleet = assess(warpgauge)
    assert (code, fleet["short_hosts"]) == (3, [{"host": "node0002", "gpus": 7, "usual": 8}])


def test_hosts_in_two_domains_are_two(warpgauge, folder):
    path = write(folder, 0, 1)
    path.write_text(path.read_text().replace("node0000", "gpu1.rack0"))
    (folder.parent / "hosts").write_text("gpu1 gpu1.rack0 gpu1.rack1")
    assert assess(warpgauge, "--expect", "hosts")[1]["missing_hosts"] == ["gpu1.rack1"]


def test_a_folder_without_results_is_an_error(warpgauge, folder):
    assert "No such file" in warpgauge("fleet", "fleet").stderr
    folder.mkdir()
    assert "holds no results.jsonl" in warpgauge("fleet", "fleet").stderr


def test_a_gpu_in_two_sweeps_counts_once_and_as_the_later_left_it(warpgauge, folder):
    # The names sort the other way than the times.
    for rank in range(32):
        write(folder / "sun", rank, 32, job="1.0", verdict="fail" if rank == 3 else "pass")
        write(folder / "mon", rank, 32, job="2.0", slow="memory/dram" if rank == 20 else "")
    _, fleet = assess(warpgauge)
    assert (fleet["gpus"], fleet["not_passed"], fleet["short_hosts"]) == (32, [], [])
    assert [outlier["uuid"] for outlier in fleet["outliers"]] == [uuid_of(20)] * 3


@pytest.mark.parametrize("option", ["--json", "--drain"])
def test_two_outputs_do_not_share_stdout(warpgauge, folder, option):
    fill(folder, 4)
    done = warpgauge("fleet", "fleet", "-o", "-", option)
    assert (done.returncode, done.stdout) == (2, "")
    assert "give -o a file" in done.stderr


@pytest.mark.parametrize("verdict", ["pass", "warn", "untested", "fail"])
def test_a_report_on_a_check_that_did_not_pass_says_so_first(warpgauge, folder, verdict):
    text = warpgauge("report", write(folder, 0, 1, verdict=verdict), "--format", "md").stdout
    top = text.partition("\n## ")[0]
    assert ("Nothing is off" in top) == (verdict == "pass")
    assert (f"gave the verdict {verdict}: ecc: a made-up count" in top) == (verdict != "pass")
    assert ("Something failed" in top) == (verdict == "fail")


def test_a_report_on_several_checks_marks_only_the_one_that_failed(warpgauge, folder):
    files = [write(folder, rank, 3, verdict="fail" if rank == 1 else "pass") for rank in range(3)]
    top = warpgauge("report", *files, "--format", "md").stdout.partition("\n## ")[0]
    assert top.count("Something failed") == 1
    marked = [line for line in top.splitlines() if "the health check failed" in line]
    assert [line.startswith("|") for line in marked] == [False, True]
    assert "Something failed" in marked[0]
    assert "1.0-1" in marked[1]


def test_the_built_in_recordings_pass_by_name_in_a_folder_and_joined(warpgauge, folder):
    def passed(source):
        # The two cards were not recorded on one day.
        done = warpgauge("fleet", source, "--json", "--max-age", "2400h")
        fleet = json.loads(done.stdout)
        assert (done.returncode, fleet["verdict"], fleet["not_passed"]) == (0, "pass", [])
        return len(fleet["models"])

    assert passed("ref:h200") == 1
    for name in ("h100", "h200"):
        recording = (ROOT / f"data/references/{name}.jsonl").read_bytes()
        (folder / name).mkdir(parents=True)
        (folder / name / "results.jsonl").write_bytes(recording)
        with (folder.parent / "joined.jsonl").open("ab") as joined:
            joined.write(recording)
    assert [passed(source) for source in ("fleet", "joined.jsonl")] == [2, 2]
