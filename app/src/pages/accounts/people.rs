//! The page that lists the accounts.

use leptos::prelude::*;
use turnproof_domain::{Role, User};

use super::{new_password, roles};
use crate::after_form::typed_for;
use crate::components::form::{Field, Kind, once, was};
use crate::components::layout::{Heading, Panel, Table, columns, confirmed_button};
use crate::format::counted;
use crate::links;
use crate::pages::Page;

const ROLES: &str = "A viewer reads everything. A member also starts, uploads, changes and shares \
                     runs, and so can spend your keys. An admin also manages people.";

pub struct PeoplePage {
    pub users: Vec<User>,
    /// The names of those who have API tokens.
    pub with_tokens: Vec<String>,
}

impl Page for PeoplePage {
    const SECTION: &'static str = "/people";

    fn title(&self) -> String {
        "People".into()
    }

    fn body(self) -> AnyView {
        let is_first = self.users.is_empty();
        let answer = match is_first {
            true => "There are no accounts, so only this machine is served and nobody signs in. \
                     Once you add an admin, everyone must."
                .into(),
            false => format!("{}.", counted(self.users.len() as u32, "account")),
        };
        let rows = self
            .users
            .iter()
            .map(|user| row(user, self.with_tokens.contains(&user.name)))
            .collect_view();
        let form = typed_for("/people");
        let list = (!is_first).then(|| {
            view! {
                <section class="panel">
                    <Table
                        label="People"
                        head=columns(["Name", "Role and password", ">Remove"])
                        class="wide"
                    >
                        {rows}
                    </Table>
                </section>
            }
        });
        let fields = (
            form.input(Field {
                name: "name",
                label: "Name",
                kind: Kind::Text,
                default: None,
                hint: "Letters, digits and . _ @ + -",
            }),
            form.select(
                "role",
                "Role",
                roles(Role::Admin).split_off(if is_first { 2 } else { 0 }),
                "",
            ),
            form.input(new_password(
                "Password",
                (!is_first).then_some("None: through the proxy, or tokens only"),
            )),
        );
        view! {
            <Heading title="People" answer=answer />
            {list}
            <Panel id="add" title="Add someone" about=ROLES>
                <form method="post" action="/people">
                    <div class="fields">{fields}</div>
                    <button class="button primary more">"Add"</button>
                    {once()}
                </form>
            </Panel>
        }
        .into_any()
    }
}

fn row(user: &User, has_tokens: bool) -> AnyView {
    let address = format!("/people/{}", links::encode(&user.name));
    let role = typed_for(&address).or_stored("role", Some(&user.role.to_string()));
    let revoke = has_tokens.then(|| {
        view! {
            <label class="tick">
                <input type="checkbox" name="revoke_tokens" value="true" checked />
                "With a new password, revoke their API tokens"
            </label>
        }
    });
    let option = |(value, text): (String, String)| {
        view! {
            <option selected=value == role value=value>
                {text}
            </option>
        }
    };
    view! {
        <tr>
            <th scope="row">
                <b>{user.name.clone()}</b>
                {(!user.has_password).then(|| view! { <small>"No password"</small> })}
            </th>
            <td>
                <form class="search field" method="post" action=address.clone()>
                    <select name="role" aria-label=format!("Role of {}", user.name)>
                        {roles(Role::Admin).into_iter().map(option).collect_view()}
                    </select>
                    <input
                        type="password"
                        name="password"
                        autocomplete="new-password"
                        placeholder="A new password, to reset it"
                        aria-label=format!("New password for {}", user.name)
                    />
                    <button class="button">"Save"</button>
                    {revoke}
                    {was("role", user.role)}
                    {once()}
                </form>
            </td>
            <td class="num">
                {confirmed_button(
                    format!("{address}/remove"),
                    "Remove…",
                    "Remove, with their tokens",
                )}
            </td>
        </tr>
    }
    .into_any()
}
