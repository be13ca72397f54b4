"""Rewrites a function's source to ask `conditionals` about each condition.

Branches stay where they are, so a plain Python condition keeps all of its meaning:

    _if = runtime.If(test, lambda: (the function's variables), "names declared global")
    if _if.begin_true(): body
    if _if.begin_false(): orelse
    _if.end()

Nested functions are left alone. They are rewritten when they are called.
"""

import __future__

import ast
import copy
import inspect
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType

RUNTIME = "__stoker__"
RESULT = "__result__"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Raise)

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_Found = tuple[ast.FunctionDef | ast.Lambda, str | None]  # with the class around it


def rewrite(function: ast.FunctionDef, variables: set[str]) -> None:
    declared = [node for node in _walk(function) if isinstance(node, ast.Global | ast.Nonlocal)]
    shared = {name for node in declared for name in node.names}
    global_names = {name for n in declared if isinstance(n, ast.Global) for name in n.names}
    body = _without_jumps(function.body, ast.Return)
    body = [*_parse(f"{RESULT} = None"), *body, *_parse(f"return {RESULT}")]
    rewriter = _Rewriter(function, (variables | shared | {RESULT}) - global_names, global_names)
    function.body = [*declared, *rewriter.block(body)]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _SCOPES):
            yield child
            yield from _walk(child)


def _parse(source: str) -> list[ast.stmt]:
    """Returns statements without a source position, to take that of the user's statement."""
    module = ast.parse(source)
    for node in ast.walk(module):
        for name in node._attributes:
            delattr(node, name)
    return module.body


def _runtime_call(name: str, *arguments: ast.expr) -> ast.expr:
    """Returns the syntax tree of a call to a function of `conditionals`."""
    function = ast.Attribute(ast.Name(RUNTIME, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), arguments[0])


def _deferred(value: ast.expr) -> ast.expr:
    return ast.copy_location(
        ast.Lambda(ast.arguments([], [], None, [], [], None, []), value), value
    )


def _always_jumps(block: list[ast.stmt]) -> bool:
    return any(
        isinstance(s, _JUMPS)
        or (isinstance(s, ast.If) and _always_jumps(s.body) and _always_jumps(s.orelse))
        for s in block
    )


def _without_jumps(block: list[ast.stmt], jump: type[ast.stmt]) -> list[ast.stmt]:
    """Returns the block with its `jump` statements removed where possible.

    If one branch of an `if` always jumps, the statements that follow move into the other branch.
    """
    for index, statement in enumerate(block):
        before, rest = block[:index], block[index + 1 :]
        if isinstance(statement, jump):
            value = getattr(statement, "value", None)
            target = ast.Name(RESULT, ast.Store())
            instead = ast.Pass() if value is None else ast.Assign([target], value)
            return [*before, ast.copy_location(instead, statement)]
        if isinstance(statement, ast.If) and any(isinstance(n, jump) for n in _walk(statement)):
            if _always_jumps(statement.body):
                statement.orelse += rest
            elif _always_jumps(statement.orelse):
                statement.body += rest
            elif rest:
                continue
            statement.body = _without_jumps(statement.body, jump)
            statement.orelse = _without_jumps(statement.orelse, jump)
            return [*before, statement]
    return block


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, names: set[str], global_names: set[str]) -> None:
        self._parameters = [*function.args.posonlyargs, *function.args.args]
        self._state = f"lambda: [{', '.join(sorted(names))}], {' '.join(sorted(global_names))!r}"
        self._open: list[str] = []  # the `if` statements around this point
        self._outside_loop = 0  # how many of them are around the innermost loop too

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body or [ast.Pass()]

    def visit(self, node: ast.AST) -> object:
        if isinstance(node, ast.Global | ast.Nonlocal):
            return ast.Pass()  # they have moved to the top
        return node if isinstance(node, _SCOPES) else super().visit(node)

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        name = f"__if_{len(self._open)}__"
        start, first, second, end = statements = _parse(
            f"{name} = {RUNTIME}.If({self._state})\n"
            f"if {name}.begin_true(): pass\nif {name}.begin_false(): pass\n{name}.end()"
        )
        assert isinstance(start, ast.Assign) and isinstance(start.value, ast.Call)
        assert isinstance(first, ast.If) and isinstance(second, ast.If) and end
        start.value.args.insert(0, self._test(node.test))
        self._open.append(name)
        first.body, second.body = self.block(node.body), self.block(node.orelse)
        self._open.pop()
        return [ast.copy_location(statement, node.test) for statement in statements]

    def visit_For(self, node: ast.For | ast.While) -> ast.stmt:
        body, node.body = _without_jumps(node.body, ast.Continue), []
        self.generic_visit(node)
        outer, self._outside_loop = self._outside_loop, len(self._open)
        node.body = self.block(body)
        self._outside_loop = outer
        return node

    def visit_Return(self, node: ast.Return | ast.Break | ast.Continue) -> list[ast.AST]:
        left = self._open if isinstance(node, ast.Return) else self._open[self._outside_loop :]
        checks = _parse(
            "\n".join(f"{name}.leave({type(node).__name__.lower()!r})" for name in left)
        )
        return [*(ast.copy_location(check, node) for check in checks), self.generic_visit(node)]

    visit_While = visit_For
    visit_Break = visit_Continue = visit_Return

    def _test(self, node: ast.expr) -> ast.expr:
        """Rewrites an expression whose truth alone matters, so its operands' types may differ."""
        if isinstance(node, ast.BoolOp):
            return self._logical(node, [_runtime_call("truth", self._test(v)) for v in node.values])
        return self._value(node)

    def _value(self, node: ast.expr) -> ast.expr:
        rewritten = self.visit(node)
        assert isinstance(rewritten, ast.expr)
        return rewritten

    def _logical(self, node: ast.BoolOp, values: list[ast.expr]) -> ast.expr:
        if _assigns(*values[1:]):
            return ast.copy_location(ast.BoolOp(node.op, values), node)
        name, result = "both" if isinstance(node.op, ast.And) else "either", values[-1]
        for value in reversed(values[:-1]):
            result = _runtime_call(name, value, _deferred(result))
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._logical(node, list(map(self._value, node.values)))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return _runtime_call("negation", self._test(node.operand))
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if _assigns(node.body, node.orelse):
            return self.generic_visit(node)
        sides = [_deferred(self._value(side)) for side in (node.body, node.orelse)]
        return _runtime_call("choose", self._test(node.test), *sides)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            # Spelt out, since this may now be in a lambda.
            names = ["__class__", *(parameter.arg for parameter in self._parameters[:1])]
            node.args = [ast.Name(name, ast.Load()) for name in names]
        node.func = _runtime_call("converted", node.func)
        return node

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = _runtime_call("watched", node.value)
        return node

    visit_Subscript = visit_Attribute


def _assigns(*values: ast.expr) -> bool:
    """Whether any value uses `:=`, which in a lambda would set a variable of the lambda's."""
    return any(isinstance(node, ast.NamedExpr) for value in values for node in ast.walk(value))


@lru_cache(maxsize=1024)
def recompiled(code: CodeType, file: str) -> CodeType | None:
    """Returns the code with its conditions rewritten, or None if that cannot be done.

    It cannot for a generator or a coroutine, or without matching source. `file` is part of the
    cache key, since code objects compare equal without it.
    """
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
    """Returns a `def` without the decorators, annotations and defaults, which already ran."""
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
    """Compiles a definition in the scope of the code object `like`.

    An outer function supplies the free variables, and a class mangles private names.
    """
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
    """Returns the code's constants and names, to tell whether the source still matches it."""
    constants = {repr(c) for c in code.co_consts if not isinstance(c, CodeType | None)}
    return constants, {*code.co_names}, {*code.co_varnames, *code.co_cellvars}
