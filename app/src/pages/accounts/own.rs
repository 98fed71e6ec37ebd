//! One's own password and API tokens.

use leptos::prelude::*;
use turnproof_domain::{Token, User};

use super::{new_password, roles};
use crate::after_form::typed_for;
use crate::components::form::{Field, Kind, once};
use crate::components::layout::{Heading, Panel, Table, columns, figure};
use crate::format::day;
use crate::pages::Page;
use crate::words::capitalised;

pub struct AccountPage {
    pub user: User,
    /// The user's API tokens. An admin sees everyone's.
    pub tokens: Vec<Token>,
}

impl Page for AccountPage {
    const SECTION: &'static str = "/account";

    fn title(&self) -> String {
        "Your account".into()
    }

    fn body(self) -> AnyView {
        let form = typed_for("/account/tokens");
        let rows: Vec<_> = self.tokens.iter().map(row).collect();
        let tokens = (!rows.is_empty()).then(|| {
            view! {
                <Table
                    label="Tokens"
                    head=columns(["Token", "User", "Role", ">Made", ">Expires", ">Revoke"])
                    class="wide dense listed"
                >
                    {rows}
                </Table>
            }
        });
        let fields = (
            form.input(Field {
                name: "label",
                label: "What it is for",
                kind: Kind::Text,
                default: None,
                hint: "",
            }),
            form.select("role", "Role", roles(self.user.role), ""),
            form.input(Field {
                name: "days",
                label: "Expires after, in days",
                kind: Kind::Whole(1),
                default: Some("Never"),
                hint: "",
            }),
        );
        let passwords = (
            form.input(Field {
                name: "current",
                label: "Current password",
                kind: Kind::Password("current-password"),
                default: None,
                hint: "",
            }),
            form.input(new_password("New password", None)),
        );
        let password = self.user.has_password.then(|| {
            view! {
                <Panel
                    id="change-password"
                    title="Password"
                    about="Changing it signs you out everywhere else. API tokens go on working until they are revoked."
                >
                    <form method="post" action="/account/password">
                        <div class="fields">{passwords}</div>
                        <button class="button more">"Change the password"</button>
                        {once()}
                    </form>
                </Panel>
            }
        });
        view! {
            <Heading
                title="Your account"
                answer=format!("You are {}, with the role of {}.", self.user.name, self.user.role)
            />
            <Panel
                id="tokens"
                title="API tokens"
                about="A script sends one as “Authorization: Bearer TOKEN”."
            >
                {tokens}
                <form method="post" action="/account/tokens">
                    <div class="fields">{fields}</div>
                    <button class="button more">"Make a token"</button>
                    {once()}
                </form>
            </Panel>
            {password}
        }
        .into_any()
    }
}

fn row(token: &Token) -> AnyView {
    view! {
        <tr>
            <th scope="row">{token.label.clone()}</th>
            <td>{token.user.clone()}</td>
            <td>{capitalised(token.role)}</td>
            {figure(day(token.created_at), String::new())}
            {figure(token.expires_at.map_or_else(|| "Never".into(), day), String::new())}
            <td class="num">
                <form method="post" action=format!("/account/tokens/{}/revoke", token.id)>
                    <button class="link">"Revoke"</button>
                    {once()}
                </form>
            </td>
        </tr>
    }
    .into_any()
}
