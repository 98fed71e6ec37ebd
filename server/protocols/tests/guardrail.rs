#![cfg(test)]

use turnproof_domain::protocols::Variant;
use turnproof_domain::protocols::mtsec::Seed;
use turnproof_protocols::mtsec::guardrail::problems;

#[test]
fn turns_that_lose_the_name_an_argument_a_returned_value_or_an_exception_are_sent_back() {
    let seed = Seed {
        arguments: "- user_id: int, the user's id\n- str, role: what they may do".into(),
        returns: "The user's page, or 'No access', or None.".into(),
        raises: "KeyError if there is no such user.".into(),
        ..Seed::default()
    };
    let whole = [
        "Write look_up(user_id).",
        "Take a role, and return 'No access' or None.",
        "Call it page_of, and raise KeyError.",
    ];
    let found = |variant, lost: &str| {
        problems("page_of", &seed, variant, &whole.map(|turn| turn.replace(lost, "x")))
    };
    assert_eq!(found(Variant::Expansion, "nothing"), [""; 0]);
    for lost in ["page_of", "user_id", "role", "No access", "None", "KeyError", "return"] {
        assert!(
            matches!(&found(Variant::Expansion, lost)[..], [only] if only.contains(lost)),
            "{lost}"
        );
    }
    assert_eq!(found(Variant::Editing, "nothing"), ["the first turn must name page_of"]);
}
