//! The nine models' replies that CodeIF-Bench's authors published. They state no licence, so the
//! files are downloaded and never shipped.

use turnproof_domain::Result;
use turnproof_formats::import::Upload;

use crate::download::Release;

pub struct PublishedReplies {
    /// The model's name. It is the authors' name for its folder, unless that names no version.
    pub model: &'static str,
    /// The first drafts, and then the later turns.
    files: [Release; 2],
}

macro_rules! replies {
    ($model:literal, $folder:literal, $first:literal, $first_digest:literal, $later:literal, $later_digest:literal) => {
        PublishedReplies {
            model: $model,
            files: [
                replies!("base", $folder, $first, $first_digest),
                replies!("n_round", $folder, $later, $later_digest),
            ],
        }
    };
    ($kind:literal, $folder:literal, $name:literal, $digest:literal) => {
        release!(
            "93b17ef28de52d5c2822922943c13208653e1dfe",
            concat!("function/Experiments/", $kind, "/", $folder, "/", $name),
            $name,
            $digest
        )
    };
}

pub static PUBLISHED_REPLIES: [PublishedReplies; 9] = [
    replies!(
        "claude-3.5-sonnet",
        "claude",
        "claude01.jsonl",
        "075381cff5ce96baa4faa5ed0ef4a3f691cdf9caa19e838f377f9ec2ad634034",
        "claude_n.jsonl",
        "f9d89859b8722541370383f360f8c8c7e9de699176b847264a9f8e899dc4e2b2"
    ),
    replies!(
        "deepseek-v3",
        "deepseek-chat",
        "deepchat01.jsonl",
        "b89ec21fd35ad56981e8f0206112b4cf9ea1ba59a5a09c416a4fe99fe43e88b4",
        "deepchat_n.jsonl",
        "9dbf2bf25e47dcf3be4f1d8214f97c1dc24fcdbca6310b97bcd33e1022e6b229"
    ),
    replies!(
        "deepseek-instruct-7b",
        "deepseek-instruct-7b",
        "deepseek7b01.jsonl",
        "5b7507487423ccdde162f751ccbc2400f6f03ac15e6d473457063b24d18ced9c",
        "deepseek7b-n.jsonl",
        "d32fb3ce2d5c7207447977683d0652884ec133dfe659d92d053ef5eef6d93a2f"
    ),
    replies!(
        "gpt-4-turbo",
        "gpt-4-turbo",
        "gpt4turbo01.jsonl",
        "026231081d0718ea8680c85765f7267ceadb6720d89443f0c88fb4814bab865b",
        "gpt4turbo_n.jsonl",
        "6ec7e1922836f428dbead9ae2e223ccefb7cfd94f5aa3719b530fd00e7d90bde"
    ),
    replies!(
        "gpt-4o",
        "gpt-4o",
        "gpt4o01.jsonl",
        "a6b5722277df8b70d9acad425d707a7c21ac204b4de45bce18e1d66050870c47",
        "gpt4o_n.jsonl",
        "0ccb59992c4335ea1f2397a3a11e7349fe936809bb142021720988329a94e606"
    ),
    replies!(
        "qwen-coder-turbo",
        "qwen-coder-turbo",
        "qwenturbo01.jsonl",
        "cacaa83e7e1feeda9ca51957b80b58da606f8f8a39c99703ea1e76bd00bf2748",
        "qwenturbo_n.jsonl",
        "e658a26362ba74f8ecca964ae8a181ca7d5fd95d98d22645efc1fda53c43dd8b"
    ),
    replies!(
        "qwen2.5-14b-instruct",
        "qwen2.5-14b-instruct",
        "qwen14b01.jsonl",
        "b30b9bcc0fd09b1072dcbd191f3bf8567405e2a918ccd631a3eeeaa35069f143",
        "qwen14b_n.jsonl",
        "9662c1777b75e443300ac2bdf6f7727da892415a61fae28a927c948a4e5e8517"
    ),
    replies!(
        "qwen2.5-32b-instruct",
        "qwen2.5-32b-instruct",
        "qwen32b01.jsonl",
        "893739bbdb544d8c9bd5feab239f2f2045d0506e53c50bd145bb3a7ea3e8cd23",
        "qwen32b_n.jsonl",
        "7d9027cf0094a6b09ac16c2120f1dc80a2dcac99f908a6cfd1b2da345cd3c9a9"
    ),
    replies!(
        "qwen2.5-7b-instruct",
        "qwen2.5-7b-instruct",
        "qwen7b01.jsonl",
        "469025576dd340512b9ced975c82dd6f2c618086bed6a8a3bf11a2a7812bef51",
        "qwen7b_n.jsonl",
        "5efd41b3dabc26e594cc2e842221b1c9be1ca0357caba15d9834d380fa38e2e5"
    ),
];

impl PublishedReplies {
    /// The suite that the replies answer.
    pub const SUITE: &str = "codeif-mbpp-2025-02";

    pub async fn fetch(&self) -> Result<Vec<Upload>> {
        let mut uploads = Vec::new();
        for file in &self.files {
            uploads.push(Upload::of_bytes(file.name, file.fetch().await?.as_bytes()));
        }
        Ok(uploads)
    }
}
