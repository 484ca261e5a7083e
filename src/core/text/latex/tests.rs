use super::*;

#[test]
fn formulas_become_unicode() {
    for (typed, shown) in [
        (r"So \( x^2 + a_{10} \leq \frac{x+1}{2} \).", "So x² + a₁₀ ≤ (x+1)/2."),
        (r"$\sqrt[3]{8} \times 90^\circ = \boxed{\$5}$", "³√8 × 90° = ⟦$5⟧"),
        (r"\[ 2^{n/q} \text{ cm}, \left(\pi\right) \in \mathbb{R} \]", "  2^(n/q) cm, (π) ∈ ℝ"),
        (r"$\mathop{\text{lcm}}[2, t] \equal 4\tag{1}$", "lcm[2, t] = 4 (1)"),
        (r"$2\frac{1}{2}$ and $\frac12x$", "2 1/2 and (1/2)x"),
    ] {
        assert_eq!(readable(typed), shown);
    }
}

#[test]
fn each_display_equation_has_a_line_of_its_own() {
    for (typed, shown) in [
        (
            r"Add: \[ 15 + 16 = 31 \] \[ 31 + 19 = 50 \]. Done.",
            "Add:\n  15 + 16 = 31\n  31 + 19 = 50.\nDone.",
        ),
        ("So\n$$\nx = 2\n$$\n\nand", "So\n  x = 2\n\nand"),
        (r"Now \begin{align*} 2x&=8\\ x&=4 \end{align*} holds", "Now\n  2x =8\n  x =4\nholds"),
        (r"\(a = 1\) \(2 = b\), $c,$ $d$", "a = 1\n2 = b, c, d"),
    ] {
        assert_eq!(readable(typed), shown);
    }
}

#[test]
fn overlines_matrices_and_tables_are_drawn() {
    for (typed, shown) in [
        (r"$0.\overline{36}$, $\overline{A B}$", "0.3\u{305}6\u{305}, A\u{305}B\u{305}"),
        (r"$\begin{pmatrix}1&2\\3&4\end{pmatrix}$", "(1, 2; 3, 4)"),
        (r"\[\begin{array}{c|c} & 10 \\ \hline 200 & 3 \end{array}\]", "      │ 10\n  200 │ 3"),
        (
            "Costs:\n| item | $x^2$ |\n|:--|--:|\n| tea | $15 |\n|x| is 2",
            "Costs:\nitem │ x²\n─────┼────\ntea  │ $15\n|x| is 2",
        ),
    ] {
        assert_eq!(readable(typed), shown);
    }
}

#[test]
fn money_and_what_is_unknown_stay_as_typed() {
    for text in [
        "It costs $5 and $6.",
        "$3 + $4 = $7",
        r"\overbrace{AB} \weird",
        r"\frac{1}{",
        "snake_case^2",
        r"\(open",
    ] {
        assert_eq!(readable(text), text);
    }
}

#[test]
fn no_text_panics_or_recurses_without_end() {
    use rand::seq::IndexedRandom;
    let pieces = [
        "\\",
        "frac",
        "sqrt",
        "[",
        "]",
        "{",
        "}",
        "^",
        "_",
        "$",
        "é",
        "(",
        ")",
        " ",
        "text",
        "1",
        "&",
        "|",
        "-",
        "\n",
        r"\begin{array}{c}",
        r"\end{array}",
    ];
    let mut random = crate::random::random_for(1, "latex");
    for _ in 0..20_000 {
        let text: String = (0..8).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        assert_eq!(readable(&text).matches('é').count(), text.matches('é').count(), "{text}");
    }
    for piece in [r"\sqrt", r"\frac{", "${^", r"\frac", r"\begin{a}", r"\bar"] {
        assert!(!readable(&piece.repeat(2_000)).is_empty());
    }
}
