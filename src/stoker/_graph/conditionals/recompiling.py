"""Finds a function's source, and compiles its rewritten form under the same file and lines."""

import __future__

import ast
import copy
import inspect
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

from stoker._graph.conditionals.syntax import RUNTIME, rewrite

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_Found = tuple[ast.FunctionDef | ast.Lambda, str | None]  # with the class around it


@lru_cache(maxsize=1024)
def recompiled(code: CodeType, file: str) -> CodeType | None:
    """None if there is no source to go by. `file` is given since code objects compare without."""
    if code.co_flags & _SUSPENDS:
        return None
    try:
        module = _parsed("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return None
    found = [(node, owner) for node, owner in _functions(module, None) if _defines(node, code)]
    if not found:
        return None
    node, owner = found[-1]  # the innermost
    function = _as_definition(copy.deepcopy(node), code.co_firstlineno)
    plain = _compiled(function, owner, code)
    # A file that was edited after import must not change what runs. pytest rewrites `assert`.
    if "@pytest_ar" not in code.co_names and _vocabulary(plain) != _vocabulary(code):
        return None
    rewrite(function, set(filter(str.isidentifier, plain.co_varnames + plain.co_cellvars)))
    result = _compiled(function, owner, code)
    return result.replace(co_name=code.co_name, co_qualname=code.co_qualname)


@lru_cache(maxsize=16)
def _parsed(source: str) -> ast.Module:
    return ast.parse(source)


def _functions(node: ast.AST, owner: str | None) -> Iterator[_Found]:
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        yield node, owner
    for child in ast.iter_child_nodes(node):
        yield from _functions(child, node.name if isinstance(node, ast.ClassDef) else owner)


def _defines(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
        return node.name == code.co_name and first == code.co_firstlineno
    if code.co_name != "<lambda>" or node.lineno != code.co_firstlineno:
        return False
    # Several lambdas may share a line.
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [
        ((line or 0, column or 0), (last or 0, end_column))
        for line, last, column, end_column in code.co_positions()
        if end_column
    ]
    return bool(spans) and all(start <= first and last <= end for first, last in spans)


def _as_definition(node: ast.FunctionDef | ast.Lambda, line: int) -> ast.FunctionDef:
    """Without decorators, annotations and defaults, which have been evaluated already."""
    function = ast.parse("\n" * (line - 1) + "def __converted__(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    parameters = function.args = node.args
    parameters.defaults, parameters.kw_defaults = [], [None] * len(parameters.kwonlyargs)
    for parameter in ast.walk(parameters):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    if isinstance(node, ast.Lambda):
        function.body = [ast.copy_location(ast.Return(node.body), node.body)]
    else:
        function.body = node.body
    return function


def _compiled(function: ast.FunctionDef, owner: str | None, like: CodeType) -> CodeType:
    """An outer function supplies the free variables, and a class mangles private names."""
    free = ", ".join([RUNTIME, *like.co_freevars])
    declaration = "" if owner is None or owner in like.co_freevars else f"global {owner}"
    inner = "pass" if owner is None else f"class {owner}: pass"
    module = ast.parse(f"def __outer__({free}):\n {declaration}\n {inner}")
    *_, holder = (n for n in ast.walk(module) if isinstance(n, ast.FunctionDef | ast.ClassDef))
    holder.body = [function]
    flags = like.co_flags & __future__.annotations.compiler_flag
    code = compile(ast.fix_missing_locations(module), like.co_filename, "exec", flags, True)
    while code.co_name != function.name:
        code = next(value for value in code.co_consts if isinstance(value, CodeType))
    return code


def _vocabulary(code: CodeType) -> tuple[object, ...]:
    constants = {repr(c) for c in code.co_consts if not isinstance(c, CodeType | None)}
    return constants, {*code.co_names}, {*code.co_varnames, *code.co_cellvars}
