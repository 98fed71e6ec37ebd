//! The `user`, `token`, `audit` and `routes` commands.

use std::io::{IsTerminal, stdin};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use turnproof_app::format::day;
use turnproof_domain::{Error, Role};
use turnproof_engine::Engine;

use super::output::{Output, table};
use crate::v1::{Event, EventList, Token, TokenList, User, UserList};
use crate::web::{Rule, rules};

#[derive(clap::Subcommand)]
pub enum UserCommand {
    /// List the accounts
    List,
    /// Add an account. The password is asked for, or else read from standard input
    Add {
        name: String,
        /// viewer, member or admin [default: admin for the first, and then viewer]
        #[arg(long, value_parser = role)]
        role: Option<Role>,
        /// For someone who signs in through a proxy, or a script that uses a token
        #[arg(long)]
        no_password: bool,
    },
    /// Change someone's role to viewer, member or admin
    Role {
        name: String,
        #[arg(value_parser = role)]
        role: Role,
    },
    /// Set a new password, and sign them out everywhere
    Password { name: String },
    /// Remove an account and its tokens
    Remove { name: String },
}

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// List the API tokens, without their secrets
    List,
    /// Make a token for a user, and print it this once
    Create {
        user: String,
        /// What it is for
        #[arg(long, default_value = "Made on the command line", value_name = "TEXT")]
        label: String,
        /// A role below the user's own
        #[arg(long, value_parser = role)]
        role: Option<Role>,
        #[arg(long, value_name = "N")]
        expires_in_days: Option<u32>,
    },
    /// Revoke a token by its id
    Revoke { id: String },
}

fn role(name: &str) -> Result<Role, &'static str> {
    name.parse().map_err(|_| "use viewer, member or admin")
}

/// Prompts for a password, or reads it from standard input. It is never taken as an argument, which
/// other users of the machine could see.
fn read_password() -> Result<String> {
    if !stdin().is_terminal() {
        let line = stdin().lines().next().transpose()?;
        return Ok(line.ok_or_else(|| Error::Input("give the password on standard input".into()))?);
    }
    let password = rpassword::prompt_password("Password: ")?;
    if rpassword::prompt_password("Again: ")? != password {
        return Err(Error::Input("the two passwords differ".into()).into());
    }
    Ok(password)
}

pub async fn user(engine: &Engine, command: UserCommand, output: Output) -> Result<ExitCode> {
    match command {
        UserCommand::List => {}
        UserCommand::Add { name, role, no_password } => {
            let usual =
                if engine.accounts().has_users().await? { Role::Viewer } else { Role::Admin };
            engine
                .accounts()
                .add_user(
                    &name,
                    role.unwrap_or(usual),
                    (!no_password).then(read_password).transpose()?,
                )
                .await?;
        }
        UserCommand::Role { name, role } => {
            drop(engine.accounts().change_user(&name, Some(role), None).await?)
        }
        UserCommand::Password { name } => {
            engine.accounts().user(&name).await?;
            engine.accounts().change_user(&name, None, Some(read_password()?)).await?;
        }
        UserCommand::Remove { name } => engine.accounts().remove_user(&name).await?,
    }
    let list = UserList::of(engine).await?;
    let row = |user: &User| {
        [
            user.name.clone(),
            user.role.to_string(),
            if user.has_password { "yes" } else { "no" }.into(),
        ]
    };
    output.either(&list, || table(["Name", "Role", "Password"], list.users.iter().map(row)))?;
    Ok(ExitCode::SUCCESS)
}

pub async fn token(engine: &Engine, command: TokenCommand, output: Output) -> Result<ExitCode> {
    match command {
        TokenCommand::List => {}
        TokenCommand::Create { user, label, role, expires_in_days } => {
            let (token, secret) =
                engine.accounts().add_token(&user, &label, role, expires_in_days).await?;
            output.either(&json!({"id": token.id, "token": secret}), || secret.clone())?;
            return Ok(ExitCode::SUCCESS);
        }
        TokenCommand::Revoke { id } => engine.accounts().revoke_token(&id).await?,
    }
    let list = TokenList::of(engine).await?;
    let row = |token: &Token| {
        [
            token.id.clone(),
            token.user.clone(),
            token.role.to_string(),
            token.expires_at.map_or_else(|| "never".into(), day),
            token.label.clone(),
        ]
    };
    output.either(&list, || {
        table(["Id", "User", "Role", "Expires", "For"], list.tokens.iter().map(row))
    })?;
    Ok(ExitCode::SUCCESS)
}

pub async fn audit(engine: &Engine, limit: u32, output: Output) -> Result<ExitCode> {
    let list = EventList::of(engine, 0, limit).await?;
    let row = |event: &Event| {
        [
            event.at.strftime("%Y-%m-%d %H:%M:%S").to_string(),
            event.actor.clone(),
            event.action.clone(),
            event.subject.clone(),
        ]
    };
    output.either(&list, || {
        table(["When (UTC)", "Who", "Did", "What"], list.events.iter().map(row))
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn routes(output: Output) -> Result<ExitCode> {
    let rules = rules();
    let row = |rule: &Rule| [rule.method.clone(), rule.path.clone(), rule.needs.to_string()];
    output.either(&json!({"routes": rules}), || {
        table(["Method", "Path", "Needs"], rules.iter().map(row))
    })?;
    Ok(ExitCode::SUCCESS)
}
