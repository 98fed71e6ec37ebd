//! The constructs that the six grammars share, under the names that each gives them.

use crate::Language;
use crate::tree::Node;

pub const BLOCKS: &[&str] = &["block", "statement_block", "statement_list"];
pub const IFS: &[&str] = &["if_statement", "if_expression", "elif_clause"];
pub const LOOPS: &[&str] = &[
    "for_statement",
    "for_in_statement",
    "enhanced_for_statement",
    "for_expression",
    "while_statement",
    "while_expression",
    "do_statement",
    "loop_expression",
];
pub const SWITCHES: &[&str] = &[
    "match_statement",
    "match_expression",
    "switch_statement",
    "switch_expression",
    "expression_switch_statement",
    "type_switch_statement",
];
pub const TERNARIES: &[&str] = &["conditional_expression", "ternary_expression"];
pub const RETURNS: &[&str] = &["return_statement", "return_expression"];
pub const THROWS: &[&str] = &["raise_statement", "throw_statement"];
pub const CONTINUES: &[&str] = &["continue_statement", "continue_expression"];
pub const BREAKS: &[&str] = &["break_statement", "break_expression"];
pub const CALLS: &[&str] = &["call", "call_expression", "method_invocation"];
pub const LAMBDAS: &[&str] = &[
    "lambda",
    "arrow_function",
    "function_expression",
    "generator_function",
    "func_literal",
    "closure_expression",
    "lambda_expression",
];
pub const DECLARED_FUNCTIONS: &[&str] = &[
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "method_declaration",
    "function_item",
];
/// The kinds that hold functions as their members.
pub const CONTAINERS: &[&str] = &[
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "impl_item",
    "trait_item",
    "mod_item",
    "internal_module",
];
pub const NUMBERS: &[&str] = &[
    "integer",
    "float",
    "number",
    "int_literal",
    "float_literal",
    "integer_literal",
    "decimal_integer_literal",
    "hex_integer_literal",
    "octal_integer_literal",
    "binary_integer_literal",
    "decimal_floating_point_literal",
];
pub const STRINGS: &[&str] = &[
    "string",
    "template_string",
    "string_literal",
    "interpreted_string_literal",
    "raw_string_literal",
];
pub const BOOLEANS: &[&str] = &["true", "false", "boolean_literal"];
pub const BINARIES: &[&str] =
    &["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
pub const ASSIGNMENTS: &[&str] = &[
    "assignment",
    "assignment_expression",
    "assignment_statement",
    "augmented_assignment",
    "augmented_assignment_expression",
    "compound_assignment_expr",
];
pub const SUBSCRIPTS: &[&str] =
    &["subscript", "subscript_expression", "index_expression", "array_access"];
pub const MEMBERS: &[&str] =
    &["attribute", "member_expression", "selector_expression", "field_expression", "field_access"];
pub const AND: &[&str] = &["&&", "and"];
pub const OR: &[&str] = &["||", "or"];

/// A name that a declaration introduces, and the value that it is first given.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub declaration: Node<'a>,
    pub name: &'a str,
    pub value: Option<Node<'a>>,
}

impl<'a> Node<'a> {
    /// Looks through parentheses, and through a statement or a list that holds one expression.
    pub(crate) fn inner(self) -> Self {
        let wraps =
            self.is(&["parenthesized_expression", "expression_statement", "expression_list"]);
        let mut children = self.children();
        match (children.next(), children.next()) {
            (Some(only), None) if wraps => only.inner(),
            _ => self,
        }
    }

    /// Lists a block's statements, without a docstring. A body without braces is its own statement.
    pub(crate) fn statements(self) -> Vec<Self> {
        if !self.is(BLOCKS) {
            return vec![self];
        }
        let flattened = self.children().flat_map(|child| {
            if child.is(&["statement_list"]) { child.statements() } else { vec![child] }
        });
        flattened.filter(|statement| !statement.is_docstring()).collect()
    }

    pub(crate) fn is_statement(self) -> bool {
        let in_a_case =
            self.has_parent(&["switch_case", "switch_default", "switch_block_statement_group"])
                && self.kind().ends_with("statement");
        (self.has_parent(BLOCKS) || in_a_case)
            && !self.is(BLOCKS)
            && !self.is_comment()
            && !self.is_docstring()
    }

    pub(crate) fn is_docstring(self) -> bool {
        self.language() == Language::Python
            && self.is(&["expression_statement"])
            && self.inner().is(&["string", "concatenated_string"])
    }

    pub(crate) fn is_function(self) -> bool {
        self.is(DECLARED_FUNCTIONS) || self.is(LAMBDAS)
    }

    /// Returns the nearest function or lambda around it.
    pub(crate) fn owner(self) -> Option<Self> {
        self.ancestors().find(|ancestor| ancestor.is_function())
    }

    pub(crate) fn operator(self) -> Option<Self> {
        self.any_field(&["operator", "operators"])
    }

    pub(crate) fn has_operator(self, operators: &[&str]) -> bool {
        self.is(BINARIES) && self.operator().is_some_and(|own| operators.contains(&own.text()))
    }

    pub(crate) fn is_logical(self) -> bool {
        self.has_operator(AND) || self.has_operator(OR)
    }

    pub(crate) fn is_negation(self) -> bool {
        self.is(&["not_operator"])
            || (self.is(&["unary_expression"]) && self.text().starts_with('!'))
    }

    pub(crate) fn is_literal(self) -> bool {
        let is_negative =
            self.text().starts_with('-') && self.children().all(|one| one.is(NUMBERS));
        self.is(NUMBERS)
            || self.is(STRINGS)
            || self.is(BOOLEANS)
            || self.is(&[
                "none",
                "null",
                "nil",
                "null_literal",
                "undefined",
                "char_literal",
                "rune_literal",
                "character_literal",
            ])
            || is_negative
    }

    pub(crate) fn condition(self) -> Option<Self> {
        self.field("condition").map(Self::inner)
    }

    /// Returns what follows an `if`'s `else`: a block, a statement or another `if`.
    pub(crate) fn otherwise(self) -> Option<Self> {
        let clause = match self.field("alternative") {
            None if self.is(&["elif_clause"]) => {
                std::iter::successors(self.next_sibling(), |node| node.next_sibling())
                    .find(|node| !node.is_comment())
            }
            found => found,
        }?;
        if clause.is(&["else_clause"]) { clause.children().next() } else { Some(clause) }
    }

    pub(crate) fn is_else_if(self) -> bool {
        self.is(IFS) && (self.role() == Some("alternative") || self.has_parent(&["else_clause"]))
    }

    /// Lists the statements that run when an `if`'s condition holds.
    pub(crate) fn then(self) -> Vec<Self> {
        self.field("consequence").map(Self::statements).unwrap_or_default()
    }

    /// Says whether it raises an error, or in Go and Rust makes one to return.
    pub(crate) fn is_error(self) -> bool {
        let is_made = ["errors.New(", "fmt.Errorf(", "Err(", "panic(", "panic!", "bail!"]
            .iter()
            .any(|start| self.text().starts_with(start));
        // Go declares an error once, under a name such as `ErrNoFunds`, and returns it.
        let is_sentinel = self.language() == Language::Go
            && self.is_identifier()
            && self
                .text()
                .strip_prefix("Err")
                .is_some_and(|rest| rest.starts_with(char::is_uppercase))
            && self.ancestors().take(3).any(|outer| outer.is(RETURNS));
        self.is(THROWS)
            || is_sentinel
            || (is_made
                && self.is(&["call_expression", "macro_invocation"])
                && self.receiver().is_none_or(|one| one.is_identifier()))
    }

    pub(crate) fn is_exit(self) -> bool {
        [RETURNS, THROWS, CONTINUES, BREAKS].iter().any(|kinds| self.inner().is(kinds))
    }

    /// Returns the name of the function or method that a call calls.
    pub(crate) fn callee(self) -> Option<&'a str> {
        let function = self.is(CALLS).then(|| self.any_field(&["name", "function"]))??;
        let function =
            if function.is(&["generic_function"]) { function.field("function")? } else { function };
        function.identifiers().last().map(Node::text)
    }

    /// Returns what a method is called on.
    pub(crate) fn receiver(self) -> Option<Self> {
        let mut member = self.is(CALLS).then(|| self.field("function").unwrap_or(self))?;
        if member.is(&["generic_function"]) {
            member = member.field("function")?;
        }
        member.any_field(&["object", "operand", "value"])
    }

    pub(crate) fn arguments(self) -> impl Iterator<Item = Self> {
        self.field("arguments").into_iter().flat_map(Self::children)
    }

    /// Lists the variables that a pattern, or the left side of an assignment, names.
    pub(crate) fn pattern_names(self) -> Vec<&'a str> {
        if self.is(MEMBERS) || self.is(SUBSCRIPTS) || self.role() == Some("type") {
            Vec::new()
        } else if self.is_identifier() {
            vec![self.text()]
        } else {
            let binds = |child: &Self| !matches!(child.role(), Some("key" | "right"));
            self.children().filter(binds).flat_map(Self::pattern_names).collect()
        }
    }

    /// Lists the variables and constants that this node declares. In Python, any assignment may.
    pub(crate) fn bindings(self) -> Vec<Binding<'a>> {
        let (pattern, value) = match self.kind() {
            "assignment" | "short_var_declaration" => ("left", "right"),
            "variable_declarator"
            | "var_spec"
            | "const_spec"
            | "const_item"
            | "static_item"
            | "named_expression"
            | "public_field_definition" => ("name", "value"),
            "field_definition" => ("property", "value"),
            "let_declaration" => ("pattern", "value"),
            "for_statement" | "for_in_clause" | "for_in_statement" | "range_clause" => ("left", ""),
            "for_expression" => ("pattern", ""),
            "as_pattern" => ("alias", ""),
            "enhanced_for_statement" => ("name", ""),
            _ => return Vec::new(),
        };
        let value = self.field(value).map(Self::inner);
        let names = self.fields(pattern).flat_map(Self::pattern_names).filter(|name| *name != "_");
        names.map(|name| Binding { declaration: self, name, value }).collect()
    }
}
