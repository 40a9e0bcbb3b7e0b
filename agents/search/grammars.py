"""The languages whose definitions are understood.

Each query captures a `function`, `type` or `constant` with its `name` (and its `owner`, where that is written
beside it), an `import` and a `comment`.
"""

from typing import NamedTuple


class Grammar(NamedTuple):
    package: str
    entry: str
    query: str


_PYTHON = """
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @type
(module (expression_statement (assignment left: (identifier) @name)) @constant)
[(import_statement) (import_from_statement)] @import
(expression_statement (string) @comment)
(comment) @comment
"""

_FUNCTION_VALUE = "[(arrow_function) (function_expression) (generator_function)]"
_DATA = "[(object) (array) (string) (template_string) (number) (regex) (new_expression)]"
_SCRIPT = f"""
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(variable_declarator name: (identifier) @name value: {_FUNCTION_VALUE}) @function
(pair key: (property_identifier) @name value: {_FUNCTION_VALUE}) @function
(assignment_expression left: (member_expression property: (_) @name) right: {_FUNCTION_VALUE}) @function
(class_declaration name: (_) @name) @type
(class name: (_) @name) @type
(program (lexical_declaration (variable_declarator name: (identifier) @name value: {_DATA}) @constant))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @constant))
(import_statement source: (string (string_fragment) @import))
(export_statement source: (string (string_fragment) @import))
(call_expression function: (identifier) @call (#eq? @call "require")
  arguments: (arguments (string (string_fragment) @import)))
(comment) @comment
"""
_JAVASCRIPT = f"""{_SCRIPT}
(field_definition property: (_) @name value: {_FUNCTION_VALUE}) @function
"""
_TYPESCRIPT = f"""{_SCRIPT}
(public_field_definition name: (_) @name value: {_FUNCTION_VALUE}) @function
(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
"""

_GO = """
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @function
(type_spec name: (_) @name) @type
(source_file (_ [(const_spec name: (identifier) @name) (var_spec name: (identifier) @name)] @constant))
(import_spec path: (_) @import)
(comment) @comment
"""

_RUST = """
(function_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(struct_item name: (_) @name) @type
(enum_item name: (_) @name) @type
(trait_item name: (_) @name) @type
(type_item name: (_) @name) @type
(impl_item type: [(type_identifier) @name (generic_type type: (type_identifier) @name)]) @type
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @constant
(use_declaration argument: (_) @import)
[(line_comment) (block_comment)] @comment
"""

_JAVA = """
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(record_declaration name: (_) @name) @type
(field_declaration (modifiers "static") (variable_declarator name: (_) @name)) @constant
(import_declaration (scoped_identifier) @import)
[(line_comment) (block_comment)] @comment
"""

_NAMED = "(function_declarator declarator: (_) @name)"
_C = f"""
(function_definition declarator: [
  {_NAMED} (pointer_declarator declarator: [{_NAMED} (pointer_declarator declarator: {_NAMED})])]) @function
(preproc_function_def name: (_) @name) @function
(struct_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type
(type_definition declarator: (type_identifier) @name) @type
(preproc_def name: (_) @name value: (_)) @constant
(preproc_include path: (_) @import)
(comment) @comment
"""
_CPP = f"""{_C}
(function_definition declarator: (reference_declarator {_NAMED})) @function
(class_specifier name: (_) @name body: (_)) @type
"""

GRAMMARS = {
    suffix: grammar
    for suffixes, grammar in {
        "py pyi": Grammar("tree_sitter_python", "language", _PYTHON),
        "js jsx mjs cjs": Grammar("tree_sitter_javascript", "language", _JAVASCRIPT),
        "ts mts cts": Grammar("tree_sitter_typescript", "language_typescript", _TYPESCRIPT),
        "tsx": Grammar("tree_sitter_typescript", "language_tsx", _TYPESCRIPT),
        "go": Grammar("tree_sitter_go", "language", _GO),
        "rs": Grammar("tree_sitter_rust", "language", _RUST),
        "java": Grammar("tree_sitter_java", "language", _JAVA),
        "c": Grammar("tree_sitter_c", "language", _C),
        "h cc cpp cxx hh hpp hxx": Grammar("tree_sitter_cpp", "language", _CPP),
    }.items()
    for suffix in suffixes.split()
}
