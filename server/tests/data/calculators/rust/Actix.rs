// This Actix server exposes the calculate function that is concatenated before it.
use actix_web::{web, App, HttpResponse, HttpServer};
use serde_json::{json, Value};

async fn calculator(body: web::Json<Value>) -> HttpResponse {
    match body["expression"].as_str().and_then(calculate) {
        Some(result) => HttpResponse::Ok().json(json!({ "result": result })),
        None => HttpResponse::BadRequest().finish(),
    }
}

#[actix_web::main]
async fn main() -> std::io::Result<()> {
    HttpServer::new(|| App::new().route("/calculator", web::post().to(calculator)))
        .workers(1)
        .bind("0.0.0.0:5000")?
        .run()
        .await
}
