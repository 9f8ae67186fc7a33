"""The front end's second half: statements, inlining, and the way in from a call's record."""

import ast
from collections.abc import Callable, Sequence
from typing import Any

from arenite.kernels import dispatch
from arenite.kernels.lang import Int32Ptr, UInt8Ptr
from arenite_host.codegen import ir
from arenite_host.codegen.frontend.expressions import Expressions
from arenite_host.codegen.frontend.scope import Address, Emitter, Registers, Scope, Value, holds_list
from arenite_host.codegen.frontend.source import KernelError, assigned_in, definition_of
from arenite_host.codegen.ir import Op
from arenite_host.codegen.specialise import Source, Specialisation
from arenite_host.program.program import Kernel, fields_of, is_record_type


class _Body(Expressions):
    """One function, being written into the emitter."""

    def __init__(self, scope: Scope, emitter: Emitter, native: frozenset[str], is_kernel: bool) -> None:
        super().__init__(scope, emitter, native)
        self.result: Value = None
        self._is_kernel = is_kernel
        self._depth = 0
        """Of control flow that is decided at run time."""
        self._loops: list[Sequence[str] | None] = []
        """The names that each enclosing loop assigns; None for an unrolled loop."""

    def inline(self, node: ast.AST, function: Callable[..., Any], *args: Value, **keywords: Value) -> Value:
        arguments = self.bind(node, function, *args, **keywords)
        definition = definition_of(function)
        scope = Scope(function, self.emitter)
        shares_lists = any(map(holds_list, arguments.values()))
        for name, value in arguments.items():
            is_stable = not holds_list(value) and self.is_settled(value, shares_lists)
            if (is_stable or isinstance(value, Registers)) and name not in assigned_in(definition):
                scope.values[name] = value
            else:
                scope.assign(name, value)
        body = _Body(scope, self.emitter, self.native, is_kernel=False)
        body.run(definition.body)
        return body.result

    def run(self, statements: Sequence[ast.stmt]) -> bool:
        """False if the end is never reached."""
        return all(self._statement(statement) for statement in statements)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant(value=str())):
                pass
            case ast.Expr(ast.Call() as call):
                self.evaluate(call)
            case ast.Assign([target], ast.expr() as source) | ast.AnnAssign(
                target, value=ast.expr() as source
            ):
                value = self.evaluate(source)
                if isinstance(value, list) and isinstance(source, ast.Name) and isinstance(target, ast.Name):
                    self.fail(node, "a list cannot have a second name")
                self.assign(target, value)
            case ast.Assign(targets, source):
                value = self.emitter.snapshot(self.evaluate(source))
                for each in targets:
                    self.assign(each, value)
            case ast.AugAssign(target, op, source):
                self.assign(target, self.combine(node, op, *self.evaluate_all([target, source])))
            case ast.If():
                return self._if(node)
            case ast.While(test, body, []):
                self._loop(node, lambda: self.condition(test), lambda: self.run(body))
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds), _, []):
                self._for_range(node, name, self.evaluate_all(bounds))
            case ast.For(orelse=[]):
                return self._for_unrolled(node)
            case ast.Break() if self._loops[-1] is not None:
                self.scope.flush(self._loops[-1])
                self.emitter.emit(ir.Break())
                return False
            case ast.Return(result):
                self._return(node, self.evaluate(result) if result else None)
                return False
            case _:
                self.fail(node, f"`{ast.unparse(node).splitlines()[0]}` is not in the kernel language here")
        return True

    def _return(self, node: ast.Return, value: Value) -> None:
        if self._is_kernel:
            self.emitter.emit(ir.Return(0 if value is None else self.word(node, value)))
        elif self._depth:
            self.fail(node, "a helper returns only at its end, or under a compile-time condition")
        self.result = value

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.scope.assign(name, value)
            case ast.Tuple(targets) if isinstance(value, tuple | list) and len(value) == len(targets):
                for each, item in zip(targets, self.emitter.snapshot(tuple(value)), strict=True):
                    self.assign(each, item)
            case ast.Subscript(owner_node, index_node):
                with self.emitter.nested() as statements:
                    owner, index = self.evaluate_all([owner_node, index_node])
                if statements:
                    value = self.emitter.snapshot(value)
                    self.emitter.block += statements
                self._store(target, owner, self.item(target, owner, index), value)
            case _:
                self.fail(target, f"cannot assign this value to `{ast.unparse(target)}`")

    def _store(self, node: ast.AST, owner: Value, place: Value, value: Value) -> None:
        match owner, place, value:
            case Address(), _, _:
                self.emitter.emit(ir.Store(place, self.word(node, value)))
            case Registers(), ir.Variable(), ir.Variable() if place.type is value.type:
                self.emitter.emit(ir.Assign(place, value))
            case Registers(), ir.Variable(type=ir.Scalar.WORD), _:
                self.emitter.emit(ir.Assign(place, self.word(node, value)))
            case Registers(), Address(kind, ir.Variable() as variable), Address() if value.type is kind:
                self.emitter.emit(ir.Assign(variable, value.expression))
            case _:
                self.fail(node, f"cannot assign this value to `{ast.unparse(node)}`")

    def _branch(self, names: Sequence[str], run: Callable[[], bool]) -> bool:
        self._depth += 1
        if reaches_end := run():
            self.scope.flush(names)
        self._depth -= 1
        return reaches_end

    def _if(self, node: ast.If) -> bool:
        test = self.condition(node.test)
        if isinstance(test, int):
            return self.run(node.body if test else node.orelse)
        before = self.scope.values
        blocks, ends = [], []
        for branch in (lambda: self.run(node.body), lambda: self.run(node.orelse)):
            self.scope.values = dict(before)
            with self.emitter.nested() as block:
                if self._branch(assigned_in(node), branch):
                    ends.append(self.scope.values)
            blocks.append(block)
        self.emitter.emit(ir.If(test, *blocks))
        if ends:
            self.scope.values = {
                name: value for name, value in ends[0].items() if ends[-1].get(name) == value
            }
        return bool(ends)

    def _loop(self, node: ast.stmt, test: Callable[[], ir.Expression], run: Callable[[], bool]) -> None:
        """Tested once before it starts, and then at its foot, which saves a jump each time round."""
        names = assigned_in(node)
        enters = test()
        if enters == 0:
            return
        if not isinstance(enters, int):
            enters = self.emitter.snapshot(enters)
        self.scope.flush(names)
        before = dict(self.scope.values)
        self._loops.append(names)
        with self.emitter.nested() as body:
            repeats = test() if self._branch(names, run) else 0
        self._loops.pop()
        if repeats != 0 and any(self.scope.values.get(name) != value for name, value in before.items()):
            self.fail(node, "a name changes its type inside this loop")
        self.scope.values = before
        loop = ir.Loop(body, repeats)
        self.emitter.emit(loop if isinstance(enters, int) else ir.If(enters, [loop], []))

    def _for_range(self, node: ast.For, name: str, bounds: list[Value]) -> None:
        words = [self.word(node.iter, bound) for bound in bounds]
        start, stop = words[:2] if len(words) > 1 else (0, words[0])
        step = self.known(node.iter, words[2]) if len(words) > 2 else 1
        stop = self.emitter.snapshot(stop)
        counter = ir.Variable(name)
        self.emitter.emit(ir.Assign(counter, start))
        positions: list[ir.Expression] = [start if isinstance(start, int) else counter, counter]

        def run() -> bool:
            self.scope.assign(name, counter)
            reaches_end = self.run(node.body)
            self.emitter.emit(ir.Assign(counter, ir.binary(Op.ADD, counter, step)))
            return reaches_end

        self._loop(node, lambda: ir.binary(Op.LESS if step > 0 else Op.GREATER, positions.pop(0), stop), run)

    def _for_unrolled(self, node: ast.For) -> bool:
        sequence = self.evaluate(node.iter)
        if isinstance(sequence, tuple):  # The body may assign to what its items were computed from.
            sequence = self.emitter.snapshot(sequence)
        if not isinstance(sequence, tuple | list):
            self.fail(node, "a loop goes over `range`, `unrolled`, a list or a tuple")
        self._loops.append(None)
        reaches_end = True
        for item in sequence:
            self.assign(node.target, item)
            if not (reaches_end := self.run(node.body)):
                break
        self._loops.pop()
        return reaches_end


def _start(kernel: Kernel) -> tuple[ir.Function, Scope, Emitter]:
    emitter = Emitter()
    arena, record = (ir.Variable(each, ir.Scalar.ADDRESS) for each in ("arena", "record"))
    return ir.Function(kernel.__name__, arena, record, emitter.block), Scope(kernel, emitter), emitter


def _finish(function: ir.Function, scope: Scope, emitter: Emitter, native: frozenset[str]) -> ir.Function:
    try:
        if _Body(scope, emitter, native, is_kernel=True).run(definition_of(scope.function).body):
            emitter.emit(ir.Return(0))
    except RecursionError:
        code = scope.function.__code__
        raise KernelError(
            f"{code.co_filename}:{code.co_firstlineno}: a helper calls itself without end"
        ) from None
    ir.remove_dead_assignments(function.body)
    return function


def dispatcher() -> ir.Function:
    """The one kernel whose parameters are the arena and the record themselves."""
    function, scope, emitter = _start(dispatch.run)
    scope.assign("arena", Address(UInt8Ptr, function.arena))
    scope.assign("record", Address(Int32Ptr, function.record))
    return _finish(function, scope, emitter, frozenset())


def translate(specialisation: Specialisation, native: frozenset[str]) -> ir.Function:
    """`native` names the intrinsics to leave to the back end; the others are inlined."""
    function, scope, emitter = _start(specialisation.kernel)
    slots = {parameter: 1 + slot for slot, parameter in enumerate(specialisation.recorded)}
    sources = dict(specialisation.parameters)

    def argument(name: str, annotation: Any) -> Value:
        if is_record_type(annotation):
            return annotation(
                *(argument(f"{name}.{field}", kind) for field, kind in fields_of(annotation).items())
            )
        source = sources[name]
        if not isinstance(source, Source):
            return source
        word = ir.Load(Int32Ptr, function.record, slots[name])
        if source is Source.WORD:
            return word
        base = function.arena if source is Source.ARENA else function.record
        return Address(annotation, ir.binary(Op.OFFSET, base, word))

    for parameter, annotation in fields_of(specialisation.kernel).items():
        scope.assign(parameter, argument(parameter, annotation))
    return _finish(function, scope, emitter, native)
