"""The languages that are split into functions, each described by the node types of its tree-sitter grammar."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePath


@dataclass(frozen=True)
class Language:
    module: str
    # The function in `module` that returns the grammar.
    loader: str = "language"
    # Definitions that carry their own name.
    functions: frozenset[str] = frozenset()
    # Function values, which are named after the binding or the call that they are in.
    lambdas: frozenset[str] = frozenset()
    # Classes and the like, whose name qualifies the names inside.
    classes: frozenset[str] = frozenset()
    # A namespace is the same for most of a project, so it is left out of names.
    namespaces: frozenset[str] = frozenset()
    # Literals whose members are qualified by what the literal is bound to.
    objects: frozenset[str] = frozenset()
    # Assignments, declarators and pairs.
    bindings: frozenset[str] = frozenset()
    calls: frozenset[str] = frozenset()
    # Syntax around a function that is part of it, such as `export` or `template <...>`.
    envelopes: frozenset[str] = frozenset()
    # What belongs to the definition below it, besides comments, although the grammar makes it a sibling.
    prefixes: frozenset[str] = frozenset()
    # Calls whose callback only groups other functions.
    groups: frozenset[str] = frozenset()
    has_macros: bool = False
    has_conditionals: bool = False  # `#if`
    closes_blocks: bool = True


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


PYTHON = Language(
    "tree_sitter_python",
    functions=_set("function_definition"),
    classes=_set("class_definition"),
    envelopes=_set("decorated_definition"),
    closes_blocks=False,
)
JAVASCRIPT = Language(
    "tree_sitter_javascript",
    functions=_set("function_declaration generator_function_declaration method_definition class_static_block"),
    lambdas=_set("arrow_function function_expression generator_function"),
    classes=_set("class_declaration class abstract_class_declaration internal_module"),
    objects=_set("object"),
    bindings=_set("variable_declarator assignment_expression pair field_definition public_field_definition"),
    calls=_set("call_expression new_expression"),
    envelopes=_set(
        "export_statement arguments parenthesized_expression await_expression as_expression satisfies_expression"
    ),
    prefixes=_set("decorator function_signature method_signature"),
    groups=_set("describe fdescribe xdescribe context suite"),
)
TYPESCRIPT = replace(JAVASCRIPT, module="tree_sitter_typescript", loader="language_typescript")
TSX = replace(TYPESCRIPT, loader="language_tsx")
GO = Language(
    "tree_sitter_go",
    functions=_set("function_declaration method_declaration"),
    lambdas=_set("func_literal"),
    objects=_set("composite_literal"),
    bindings=_set("var_spec short_var_declaration assignment_statement keyed_element"),
    calls=_set("call_expression"),
    envelopes=_set("argument_list expression_list literal_element unary_expression"),
    groups=_set("Describe Context When"),
)
RUST = Language(
    "tree_sitter_rust",
    functions=_set("function_item"),
    lambdas=_set("closure_expression"),
    classes=_set("impl_item trait_item mod_item"),
    bindings=_set("static_item const_item let_declaration"),
    calls=_set("call_expression"),
    envelopes=_set("arguments"),
    prefixes=_set("attribute_item"),
)
JAVA = Language(
    "tree_sitter_java",
    functions=_set("method_declaration constructor_declaration compact_constructor_declaration static_initializer"),
    lambdas=_set("lambda_expression"),
    classes=_set("class_declaration interface_declaration enum_declaration record_declaration"),
    objects=_set("object_creation_expression"),
    bindings=_set("variable_declarator enum_constant"),
    calls=_set("method_invocation"),
    envelopes=_set("argument_list field_declaration"),
)
C = Language("tree_sitter_c", functions=_set("function_definition"), has_macros=True, has_conditionals=True)
CPP = replace(
    C,
    module="tree_sitter_cpp",
    lambdas=_set("lambda_expression"),
    classes=_set("class_specifier struct_specifier union_specifier"),
    namespaces=_set("namespace_definition"),
    bindings=_set("init_declarator"),
    calls=_set("call_expression"),
    envelopes=_set("template_declaration friend_declaration argument_list"),
)
CSHARP = Language(
    "tree_sitter_c_sharp",
    functions=_set(
        "method_declaration constructor_declaration destructor_declaration operator_declaration "
        "conversion_operator_declaration local_function_statement property_declaration indexer_declaration "
        "event_declaration"
    ),
    lambdas=_set("lambda_expression anonymous_method_expression"),
    classes=_set("class_declaration struct_declaration interface_declaration record_declaration"),
    namespaces=_set("namespace_declaration"),
    bindings=_set("variable_declarator assignment_expression"),
    calls=_set("invocation_expression"),
    envelopes=_set("argument_list argument"),
    has_conditionals=True,
)
RUBY = Language(
    "tree_sitter_ruby",
    functions=_set("method singleton_method"),
    lambdas=_set("do_block block lambda"),
    classes=_set("class module"),
    objects=_set("hash"),
    bindings=_set("assignment pair"),
    calls=_set("call"),
    envelopes=_set("argument_list"),
    groups=_set(
        "describe context feature shared_examples shared_examples_for shared_context namespace "
        "included class_methods class_eval module_eval refine concerning helpers"
    ),
)
PHP = Language(
    "tree_sitter_php",
    loader="language_php",
    functions=_set("function_definition method_declaration"),
    lambdas=_set("anonymous_function arrow_function"),
    classes=_set("class_declaration interface_declaration trait_declaration enum_declaration anonymous_class"),
    namespaces=_set("namespace_definition"),
    bindings=_set("assignment_expression"),
    calls=_set("function_call_expression member_call_expression scoped_call_expression"),
    envelopes=_set("arguments argument"),
    groups=_set("describe group"),
)

_BY_SUFFIX = {
    suffix: language
    for language, suffixes in [
        (PYTHON, ".py .pyi .pyw"),
        (JAVASCRIPT, ".js .jsx .mjs .cjs"),
        (TYPESCRIPT, ".ts .mts .cts"),
        (TSX, ".tsx"),
        (GO, ".go"),
        (RUST, ".rs"),
        (JAVA, ".java"),
        (C, ".c .h"),
        (CPP, ".cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .ipp .tpp .inl"),
        (CSHARP, ".cs"),
        (RUBY, ".rb .rake .gemspec .ru"),
        (PHP, ".php .phtml"),
    ]
    for suffix in suffixes.split()
}
_ONLY_IN_CPP = re.compile(
    r"^[ \t]*(?:(?:class|namespace|using) \w|template ?<|(?:public|protected|private):|#include <\w+>)|\w::\w",
    re.MULTILINE,
)


def language_of(file_name: str, text: str) -> Language | None:
    path = PurePath(file_name.lower())
    if path.name == "rakefile":
        return RUBY
    if path.suffix == ".h" and _ONLY_IN_CPP.search(text):
        return CPP
    return _BY_SUFFIX.get(path.suffix)
