"""The command refuses input past a limit quickly, and reads the costliest under it, in 1 GB."""

import csv
import io
import json
import os
import resource
import struct
from functools import partial

import pytest

MIB = 1 << 20
MOST_VALUES = 2_100_000
# A refusal is due within a second. The slow paths that these cases guard against take far longer.
CPU_SECONDS = 5
RANGE = "x".join(["1..512"] * 5)  # 100,000 shapes.
ROW = {"type": "result", "benchmark": "op/add", "impl": "cuda", "status": "ok"}
DRY_RUN = ["run", "add", "--dry-run"]
COMMANDS = {
    "in.json": ["model"],
    "in.gguf": ["model"],
    "in.jsonl": ["report"],
    "in.csv": ["report"],
    "in.txt": [*DRY_RUN, "--shapes"],
}
JSON_READERS = ["in.json", "in.jsonl", "in.csv"]


@pytest.fixture
def capped(warpgauge, is_sanitized):
    """Runs the command, which a signal ends if it takes too long."""

    def run(*words, memory_bytes=10**9):
        def set_limits():
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

        # AddressSanitizer reserves terabytes, and is several times slower.
        return warpgauge(*words, preexec_fn=None if is_sanitized else set_limits)

    return run


@pytest.fixture
def read(warpgauge, capped):
    """Gives a file to its reader. Zeros that take no room on the disk fill it to `size_bytes`."""

    def read_file(name, content, size_bytes=0, **options):
        path = warpgauge.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if size_bytes:
            os.truncate(path, size_bytes)
        done = capped(*COMMANDS[name], name, **options)
        path.unlink()
        return done

    return read_file


def assert_refused(done, *parts):
    assert done.returncode == 2, done.stderr
    (line,) = done.stderr.splitlines()
    assert all(part in line for part in parts), line


def result_line(**fields):
    return json.dumps(ROW | fields, separators=(",", ":")) + "\n"


@pytest.fixture(scope="module")
def csv_with(shared_warpgauge):
    """Makes a CSV report of one row, with these cells changed."""
    (shared_warpgauge.folder / "one.jsonl").write_text(result_line())
    report = shared_warpgauge("report", "one.jsonl", "--format", "csv").stdout
    (row,) = csv.DictReader(io.StringIO(report))

    def make(**cells):
        changed = row | cells
        quoted = ('"' + cell.replace('"', '""') + '"' for cell in changed.values())
        return ",".join(changed) + "\n" + ",".join(quoted) + "\n"

    return make


@pytest.fixture
def read_json(read, csv_with):
    """Gives a reader a file that holds this JSON under a key that it ignores."""

    def read_within(name, value):
        if name == "in.csv":
            return read(name, csv_with(case='{"x":' + value + "}"))
        around = '{"hidden_size":64' if name == "in.json" else result_line()[:-2]
        return read(name, around + ',"x":' + value + "}\n")

    return read_within


def array(item, count):
    return "[" + ",".join([item] * count) + "]"


def keys(count, prefix=""):
    return "{" + ",".join(f'"{prefix}{i:05}":0' for i in range(count)) + "}"


def wide_objects_around_an_array():
    text = array('""', 500_000)
    for _ in range(60):
        text = '{"a":' + text + "," + keys(130)[1:]
    return text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", [*JSON_READERS, "in.txt"])
def test_a_huge_file_is_refused(read, name, encoding):
    assert_refused(read(name, "1".encode(encoding), 8 << 30), name, "limit of 16 MiB")


@pytest.mark.parametrize("name", JSON_READERS)
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        pytest.param(lambda: "[" * (15 * MIB), 64, id="depth"),
        pytest.param(partial(array, "{}", 5 * MIB), MOST_VALUES, id="values"),
    ],
)
def test_json_past_a_limit_is_refused(read_json, name, make, limit):
    assert_refused(read_json(name, make()), name, f"limit of {limit}")


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
def test_results_have_a_limit_on_keys(read_json, name):
    assert_refused(read_json(name, keys(10_001)), name, "limit of 10000")


def test_a_config_of_a_million_keys_is_read(read):
    types = json.dumps([f"{i}_attention" for i in range(16)])
    sizes = f'"hidden_size":64,"num_attention_heads":4,"layer_types":{types}'
    done = read("in.json", keys(1_000_000)[:-1] + "," + sizes + "}")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "make"),
    [
        pytest.param("in.json", partial(array, keys(10_000), 100), id="many_keys"),
        pytest.param("in.jsonl", partial(keys, 10_000, "k" * 1600), id="long_keys"),
        pytest.param("in.jsonl", wide_objects_around_an_array, id="growing_objects"),
        pytest.param("in.csv", partial(array, '{"":""}', MOST_VALUES // 2 - 100), id="values"),
    ],
)
def test_costly_json_under_the_limits_is_read(read_json, name, make):
    done = read_json(name, make())
    assert done.returncode == 0, done.stderr


def test_the_limit_on_values_is_exact(read_json):
    # The config, its hidden_size and the array are three of them.
    assert read_json("in.json", array("[ ]", MOST_VALUES - 3)).returncode == 0
    assert_refused(read_json("in.json", array("0", MOST_VALUES - 2)), f"limit of {MOST_VALUES}")


def test_a_key_that_comes_twice_has_its_last_value(read):
    done = read("in.json", '{"hidden_size": 123, "vocab_size": 8, "hidden_size": 456}')
    assert "456" in done.stdout
    assert "123" not in done.stdout


def test_a_mistake_after_millions_of_lines_is_placed(read):
    done = read("in.json", "{" + "\n" * 15_000_000 + "\t?}")
    assert_refused(done, "in.json", "line 15000001, column 2")


def test_the_longest_row_that_a_run_writes_is_read(read):
    count = 1_000_000
    done = read("in.jsonl", result_line(samples=[1.5] * count, throttled_samples=[*range(count)]))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("benchmark_name", "impl"),
    [("op/add", "cuda"), ("gemm/gemm", "cuda"), ("ternary/dot", "naive")],
)
def test_a_case_of_many_rows_is_reported(read, warpgauge, benchmark_name, impl):
    timed = {"primary": "time_us", "metrics": {"time_us": 1}}
    done = read("in.jsonl", result_line(benchmark=benchmark_name, impl=impl, **timed) * 20_000)
    assert done.returncode == 0, done.stderr
    assert (warpgauge.folder / "report.html").read_text().count("1.000 µs") >= 20_000


def test_too_many_parameters_are_refused(read):
    done = read("in.jsonl", result_line(params=json.loads(keys(257))))
    assert_refused(done, "in.jsonl:1", "limit of 256")


def test_utf16_is_read_across_blocks(read, warpgauge):
    # Each is two units of UTF-16, and the odd one between shifts half of them across the edges.
    reason = "\U0001f600" * 40_000 + "é" + "\U0001f600" * 40_000
    line = json.dumps(ROW | {"status": "crashed", "reason": reason}, ensure_ascii=False)
    assert read("in.jsonl", line.encode("utf-16")).returncode == 0
    assert reason in (warpgauge.folder / "report.html").read_text(encoding="utf-8")


def test_the_cells_of_a_csv_row_share_the_limits(read, csv_with):
    half = array("0", MOST_VALUES // 2)
    done = read("in.csv", csv_with(samples=half, throttled_samples=half))
    assert_refused(done, "in.csv:2", f"limit of {MOST_VALUES}")
    assert_refused(read("in.csv", csv_with() + "a," * (7 * MIB)), "in.csv:3", "limit of 20000")
    assert_refused(read("in.csv", csv_with() + '"' + "\n" * (17 * MIB)), "limit of 16 MiB")


def test_a_csv_of_many_metrics_is_read(read, csv_with):
    header, row = csv_with(**{f"metric_m{i}": "1" for i in range(19_000)}).splitlines(keepends=True)
    assert read("in.csv", header + row * 30).returncode == 0


@pytest.mark.unsanitized("caps memory")
def test_results_that_do_not_fit_in_memory_are_named(read):
    done = read("in.jsonl", result_line() * 400_000, memory_bytes=150 * MIB)
    assert_refused(done, "in.jsonl", "do not fit in memory")


@pytest.mark.unsanitized("caps memory")
@pytest.mark.parametrize("command", [["report"], ["compare", "in.jsonl"]])
def test_memory_may_run_out_at_any_stage(warpgauge, capped, command):
    rows = (ROW | {"params": {"shape": [size]}} for size in range(1, 60_000))
    (warpgauge.folder / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    refusals = 0
    for size_mib in range(110, 2000, 30):
        done = capped(*command, "in.jsonl", "-o", "out.html", memory_bytes=size_mib * MIB)
        if done.returncode == 0:
            break
        assert_refused(done, "do not fit in memory")
        refusals += 1
    assert done.returncode == 0
    assert refusals > 0


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        pytest.param(lambda: "1\n" * (8 * MIB), "100,000", id="lines"),
        pytest.param(lambda: (RANGE + "\n") * 1000, "100,000", id="ranges"),
        pytest.param(lambda: "a," * (8 * MIB), "1000 bytes", id="heading"),
        pytest.param(partial(array, "[]", 5 * MIB), str(MOST_VALUES), id="json"),
    ],
)
def test_a_file_of_too_many_shapes_is_refused(read, make, limit):
    assert_refused(read("in.txt", make()), "in.txt", limit)


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (["--shape", "x".join(["1..2^62"] * 8)], "100000 shapes"),
        (["--shape", RANGE] * 200, "200,000 shapes"),
        (["--shape", RANGE, "--dtype", "all"], "200,000 cases"),
    ],
)
def test_ranges_that_multiply_are_refused(capped, words, limit):
    assert_refused(capped(*DRY_RUN, *words), limit)


def gguf(tensors, key_count, rest=b""):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, key_count) + rest


def gguf_strings(count):
    """The start of a key named x that holds an array of strings."""
    return struct.pack("<QcIIQ", 1, b"x", 9, 8, count)


def test_the_parts_of_a_model_share_a_limit_on_keys(warpgauge, capped):
    def key(name, value):
        return struct.pack(f"<Q{len(name)}sIH", len(name), name.encode(), 2, value)

    filler = b"".join(key(f"k{i}", 0) for i in range(9998))
    for i in range(120):
        keys_of_part = key("split.count", 120) + key("split.no", i) + filler
        (warpgauge.folder / f"m-{i + 1:05}-of-00120.gguf").write_bytes(
            gguf(0, 10_000, keys_of_part)
        )
    done = capped("model", "m-00001-of-00120.gguf")
    assert_refused(done, "m-00102-of-00120.gguf", "limit of 1000000")


@pytest.mark.parametrize(
    ("header", "limit"),
    [
        pytest.param(gguf(2**63, 0), "65536", id="tensors"),
        pytest.param(gguf(0, 2**64 - 1), "10000", id="keys"),
        pytest.param(gguf(0, 1, gguf_strings(2**29)), "128 MiB", id="strings"),
        pytest.param(gguf(0, 2, gguf_strings(16 * MIB - 7)), "128 MiB", id="after_a_full_header"),
    ],
)
def test_a_gguf_header_past_a_limit_is_refused(read, header, limit):
    assert_refused(read("in.gguf", header, 8 << 30), "in.gguf", f"limit of {limit}")
