"""NVTX ranges, through the real package, as a tool that NVTX loads receives them."""

import subprocess

import pytest
from support import python

# NVTX gives a tool tables of callbacks to fill in. The numbers are those of its public ABI.
TOOL = r"""
#include <stdio.h>
#include <string.h>
typedef void (*callback)(void);
struct exports { size_t size; int (*table)(int, callback ***, unsigned *); };
struct attributes { char before[40]; const char *message; };

static void *domain(const char *name) { return strdup(name); }
static void *text(void *domain, const char *string) { return strdup(string); }
static int push(char *in, struct attributes *a) { return printf("push %s %s\n", in, a->message); }
static int pop(char *in) { return printf("pop %s\n", in); }

int InitializeInjectionNvtx2(const struct exports *(*get)(int)) {
    callback **table;
    unsigned size;
    get(1)->table(5, &table, &size);
    *table[4] = (callback)push, *table[5] = (callback)pop;
    *table[10] = (callback)text, *table[12] = (callback)domain;
    return 1;
}
"""
PROGRAM = """
import sys, stoker
pipe = stoker.pipeline_def(lambda: stoker.fn.random.uniform(), batch_size=2, exec_pipelined=False)()
pipe.run(), pipe.run(), pipe.close()
print("nvtx" in sys.modules, file=sys.stderr)
"""


def test_ranges_reach_a_tool_and_cost_nothing_without_one(tmp_path):
    pytest.importorskip("nvtx")
    tool = tmp_path / "tool.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tool], input=TOOL.encode(), check=True
    )
    lines = python(PROGRAM, NVTX_INJECTION64_PATH=str(tool)).stdout.splitlines()
    assert lines.count("push stoker planning fn.random.uniform (<string>:3)") == 2
    assert lines.count("push stoker waiting") == 2
    assert 2 * lines.count("pop stoker") == len(lines)
    assert python(PROGRAM).stderr.endswith("False\n")
