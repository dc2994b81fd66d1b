"""Prints the manual's API page from the docstrings: python .ci/api.py > docs/api.md"""

import inspect
import textwrap

import jaxsched as js
import jaxsched.dask
import jaxsched.pyjobshop

HEAD = """# The API

Every public name, from its docstring; `python .ci/api.py > docs/api.md` writes this page. Whatever begins
with an underscore may change. Shapes count `n` tasks, `m` processors and `e` edges."""


NAMED = {"cfg": "Config()", "optimizer": "optax.adam(0.1)", "scheduler": "heft"}


class Shown(str):
    __repr__ = str.__str__


def parameters(function):
    """The signature without annotations and private arguments."""
    signature, kept = inspect.signature(function), []
    for name, parameter in signature.parameters.items():
        if not name.startswith("_") and name != "self":
            # The repr of such a default holds an address, or is long.
            default = (
                Shown(NAMED[name])
                if name in NAMED and parameter.default is not parameter.empty
                else parameter.default
            )
            kept.append(parameter.replace(annotation=parameter.empty, default=default))
    return inspect.Signature(kept)


def entry(name, thing, level="###"):
    summary, _, rest = inspect.getdoc(thing).partition("\n\n")
    is_called = not inspect.isclass(thing) or thing is js.Config
    call = textwrap.fill(f"{name}{parameters(thing)}", 110, subsequent_indent="    ") if is_called else ""
    details = "\n\n".join(filter(None, [call, rest]))
    yield f"{level} {name}\n\n{summary}" + (f"\n\n```text\n{details}\n```" if details else "")
    if inspect.isclass(thing):
        for method in vars(thing):
            if not method.startswith("_") and inspect.isroutine(function := getattr(thing, method)):
                yield from entry(f"{name}.{method}", function, "####")


def sections():
    yield HEAD
    for module in (
        js,
        js.generators,
        js.metrics,
        js.objectives,
        js.operators,
        js.env,
        jaxsched.dask,
        jaxsched.pyjobshop,
    ):
        yield f"## {module.__name__}"
        more = (
            ["random_graph", "random_shop", "random_project", *(f"dtlz{number}" for number in range(1, 5))]
            if module is js.generators
            else []
        )
        for name in *module.__all__, *more:
            if not inspect.ismodule(thing := getattr(module, name)):
                yield from entry(name, thing)


if __name__ == "__main__":
    print("\n\n".join(sections()))
