//! Every route, and who may use it. `server/tests/integration/access.rs` holds each to its rule.

use super::rules::Need::{Admin, Leaderboard, Link, Member, Nothing, Person, Viewer};
use super::rules::Pace::{Quick, Slow, Upload};
use super::rules::{Routes, Rule};
use super::{
    accounts, api, assets, compare, definitions, monitoring, pages, prices, public, regrading,
    repositories, reviews, run_form, shares, sign_in, upload,
};
use utoipa_axum::routes;

pub(super) fn all() -> Routes {
    let mut routes = Routes::new(api::PREFIX, api::empty_document());
    for group in [open, explorer, forms, reviewing, team, api_reads, api_changes] {
        group(&mut routes);
    }
    routes
}

pub fn rules() -> Vec<Rule> {
    all().into_rules()
}

fn open(routes: &mut Routes) {
    routes.add("GET /healthz", Nothing, Quick, monitoring::health);
    routes.add("GET /assets/{name}", Nothing, Quick, assets::serve);
    routes.add("GET /login", Nothing, Quick, sign_in::show);
    routes.add("POST /login", Nothing, Quick, sign_in::submit);
    routes.add("POST /logout", Nothing, Quick, sign_in::leave);
    routes.add("GET /s/{token}", Link, Quick, shares::record);
    routes.add("GET /s/{token}/{file}", Link, Quick, shares::file);
    routes.add("GET /s/{token}/tasks/{task}", Link, Quick, shares::transcript);
    routes.add("GET /", Leaderboard, Quick, pages::leaderboard);
    routes.api(routes!(api::overview::leaderboard), Leaderboard, Quick);
}

fn explorer(routes: &mut Routes) {
    routes.add("GET /compare", Viewer, Quick, compare::show);
    routes.add("GET /compare/tasks/{task}", Viewer, Quick, compare::side_by_side);
    routes.add("GET /runs", Viewer, Quick, pages::runs);
    routes.add("GET /runs/{id}", Viewer, Quick, pages::run);
    routes.add("GET /runs/{id}/tasks/{task}", Viewer, Quick, pages::conversation);
    routes.add("GET /runs/{id}/tasks/{task}/reply", Viewer, Quick, pages::reply);
    routes.add("GET /tasks/{task}", Viewer, Quick, pages::task);
    routes.add("GET /models/{*name}", Viewer, Quick, pages::model);
    routes.add("GET /breakage", Viewer, Quick, pages::breakage);
    routes.add("GET /public", Viewer, Quick, public::show);
    routes.add("GET /suites", Viewer, Quick, definitions::show);
    routes.add("GET /suites/{name}", Viewer, Quick, definitions::suite);
    routes.add("GET /prices", Viewer, Quick, prices::show);
    routes.add("GET /workers", Viewer, Quick, pages::workers);
}

fn forms(routes: &mut Routes) {
    routes.add("GET /runs/new", Member, Quick, run_form::show);
    routes.add("POST /runs/new", Member, Slow, run_form::submit);
    routes.add("POST /runs/{id}/edit", Member, Quick, pages::edit);
    routes.add("POST /runs/{id}/delete", Member, Slow, pages::delete);
    routes.add("POST /runs/{id}/pause", Member, Quick, pages::pause);
    routes.add("POST /runs/{id}/resume", Member, Slow, pages::resume);
    routes.add("POST /runs/{id}/cancel", Member, Quick, pages::cancel);
    routes.add("POST /runs/{id}/grade", Member, Slow, regrading::begin);
    routes.add("POST /runs/{id}/tasks/{task}/cases", Member, Slow, pages::every_case);
    routes.add("GET /upload", Member, Quick, upload::start);
    routes.add("POST /upload", Member, Upload, upload::receive);
    routes.add("GET /upload/{token}", Member, Slow, upload::show);
    routes.add("POST /upload/{token}", Member, Quick, upload::import);
    routes.add("POST /upload/{token}/discard", Member, Quick, upload::discard);
    routes.add("GET /repositories", Admin, Quick, repositories::form);
    routes.add("GET /repositories/{name}", Admin, Quick, repositories::progress);
    routes.add("POST /repositories", Admin, Upload, repositories::begin);
    routes.add("POST /suites", Member, Upload, definitions::add);
    routes.add("POST /suites/{name}/remove", Member, Quick, definitions::remove_suite);
    routes.add(
        "POST /suites/instructions/{name}/remove",
        Member,
        Quick,
        definitions::remove_instructions,
    );
    routes.add("POST /public/{name}", Member, Quick, public::add);
    routes.add("POST /prices", Member, Quick, prices::set);
    routes.add("POST /prices/remove", Member, Quick, prices::remove);
    routes.add("GET /shares", Member, Quick, shares::list);
    routes.add("GET /shares/new", Member, Quick, shares::form);
    routes.add("POST /shares/new", Member, Slow, shares::create);
    routes.add("POST /shares/{id}/revoke", Member, Quick, shares::revoke);
    routes.add("POST /shares/{id}/delete", Member, Quick, shares::delete);
}

fn reviewing(routes: &mut Routes) {
    routes.add("GET /reviews", Viewer, Quick, reviews::list);
    routes.add("GET /reviews/new", Member, Quick, reviews::new::show);
    routes.add("POST /reviews/new", Member, Quick, reviews::new::submit);
    routes.add("GET /reviews/{id}", Viewer, Quick, reviews::show);
    routes.add("POST /reviews/{id}/estimate", Member, Slow, reviews::estimate);
    routes.add("POST /reviews/{id}/start", Member, Slow, reviews::start);
    routes.add("POST /reviews/{id}/pause", Member, Quick, reviews::pause);
    routes.add("POST /reviews/{id}/attach", Member, Quick, reviews::attach);
    routes.add("POST /reviews/{id}/criteria", Member, Quick, reviews::change_criteria);
    routes.add("POST /reviews/{id}/sign", Member, Quick, reviews::sign);
    routes.add("POST /reviews/{id}/freeze", Member, Slow, reviews::freeze_review);
    routes.add("POST /reviews/{id}/delete", Member, Quick, reviews::delete);
    routes.api(routes!(api::reviews::list), Viewer, Quick);
    routes.api(routes!(api::reviews::show), Viewer, Quick);
    routes.api(routes!(api::reviews::create), Member, Quick);
    routes.api(routes!(api::reviews::check), Member, Slow);
    routes.api(routes!(api::reviews::run), Member, Slow);
}

fn team(routes: &mut Routes) {
    routes.add("GET /account", Person, Quick, accounts::own);
    routes.add("POST /account/password", Person, Quick, accounts::change_password);
    routes.add("POST /account/tokens", Person, Quick, accounts::add_token);
    routes.add("POST /account/tokens/{id}/revoke", Person, Quick, accounts::revoke_token);
    routes.add("GET /people", Admin, Quick, accounts::people);
    routes.add("POST /people", Admin, Quick, accounts::add_user);
    routes.add("POST /people/{name}", Admin, Quick, accounts::change_user);
    routes.add("POST /people/{name}/remove", Admin, Quick, accounts::remove_user);
    routes.add("GET /audit", Admin, Quick, accounts::audit);
    routes.api(routes!(api::accounts::tokens), Viewer, Quick);
    routes.api(routes!(api::accounts::revoke_token), Viewer, Quick);
    routes.api(routes!(api::accounts::users), Admin, Quick);
    routes.api(routes!(api::accounts::add_user), Admin, Quick);
    routes.api(routes!(api::accounts::change_user), Admin, Quick);
    routes.api(routes!(api::accounts::remove_user), Admin, Quick);
    routes.api(routes!(api::accounts::audit), Admin, Quick);
}

fn api_reads(routes: &mut Routes) {
    routes.add("GET /api/v1/openapi.json", Viewer, Quick, api::document);
    routes.api(routes!(api::overview::compare), Viewer, Quick);
    routes.api(routes!(api::tables::leaderboard), Viewer, Slow);
    routes.api(routes!(api::runs::list), Viewer, Quick);
    routes.api(routes!(api::tables::runs), Viewer, Slow);
    routes.api(routes!(api::runs::show), Viewer, Quick);
    routes.api(routes!(api::runs::report), Viewer, Quick);
    routes.api(routes!(api::runs::export), Viewer, Slow);
    routes.api(routes!(api::tables::run), Viewer, Slow);
    routes.api(routes!(api::runs::conversations), Viewer, Quick);
    routes.api(routes!(api::runs::conversation), Viewer, Quick);
    routes.api(routes!(api::overview::task), Viewer, Quick);
    routes.api(routes!(api::tables::task), Viewer, Slow);
    routes.api(routes!(api::overview::suites), Viewer, Quick);
    routes.api(routes!(api::overview::suite), Viewer, Quick);
    routes.api(routes!(api::overview::instructions), Viewer, Quick);
    routes.api(routes!(api::overview::endpoints), Viewer, Quick);
    routes.api(routes!(api::overview::agents), Viewer, Quick);
    routes.api(routes!(api::overview::workers), Viewer, Quick);
    routes.add("GET /metrics", Viewer, Quick, monitoring::metrics);
    routes.api(routes!(api::prices::list), Viewer, Quick);
}

fn api_changes(routes: &mut Routes) {
    routes.api(routes!(api::runs::start), Member, Slow);
    routes.api(routes!(api::runs::check), Member, Slow);
    routes.api(routes!(api::imports::import), Member, Upload);
    routes.api(routes!(api::imports::preview), Member, Upload);
    routes.api(routes!(api::runs::edit), Member, Quick);
    routes.api(routes!(api::runs::delete), Member, Slow);
    routes.api(routes!(api::runs::pause), Member, Quick);
    routes.api(routes!(api::runs::resume), Member, Slow);
    routes.api(routes!(api::runs::cancel), Member, Quick);
    routes.api(routes!(api::runs::grade), Member, Slow);
    routes.api(routes!(api::runs::every_case), Member, Slow);
    routes.api(routes!(api::imports::add_suite), Member, Upload);
    routes.api(routes!(api::imports::add_instructions), Member, Upload);
    routes.api(routes!(api::imports::remove_suite), Member, Quick);
    routes.api(routes!(api::imports::remove_instructions), Member, Quick);
    routes.api(routes!(api::prices::set), Member, Quick);
    routes.api(routes!(api::prices::remove), Member, Quick);
    routes.api(routes!(api::shares::list), Member, Quick);
    routes.api(routes!(api::shares::create), Member, Slow);
    routes.api(routes!(api::shares::file), Member, Quick);
    routes.api(routes!(api::shares::revoke), Member, Quick);
    routes.api(routes!(api::shares::delete), Member, Quick);
}
