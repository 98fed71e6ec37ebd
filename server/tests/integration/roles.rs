//! The services check their actor's role themselves, whatever a route has checked.

use turnproof_domain::{Error, Result, Role, User};
use turnproof_engine::{Actor, Annotation, Engine};
use turnproof_formats::import::{ImportOptions, Upload};

fn is_allowed<T>(result: Result<T>) -> bool {
    match result {
        Ok(_) => true,
        Err(Error::Forbidden(_)) => false,
        Err(other) => panic!("{other}"),
    }
}

#[tokio::test]
async fn reading_changing_and_managing_each_need_their_role() {
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::open(folder.path(), Actor::CommandLine).await.unwrap();
    let file = Upload::of_bytes("turns.csv", b"model,task_id,turn,passed\nm,a,0,true\n");
    let imported = engine.imports().import(&[file], &ImportOptions::default(), &|_, _| ()).await;
    let id = &imported.unwrap().runs[0].id;
    engine.accounts().add_user("ada", Role::Admin, None).await.unwrap();

    let account = |role| Actor::Account(User { name: "other".into(), role, has_password: false });
    let actors = [Actor::Stranger].into_iter().chain(Role::ALL.map(account));
    for (rank, actor) in actors.enumerate() {
        let engine = engine.acting_as(actor);
        let allowed = [
            is_allowed(engine.runs().get(id).await),
            is_allowed(engine.runs().annotate(id, Annotation::default()).await),
            is_allowed(engine.accounts().users().await),
            is_allowed(engine.accounts().add_token("ada", "hers", None, None).await),
        ];
        assert_eq!(allowed, [rank >= 1, rank >= 2, rank >= 3, rank >= 3]);
    }
}
