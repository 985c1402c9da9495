#include "base/secret.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/redact.h"

static void start_empty(void)
{
    clearenv();
}

TestSuite(secret, .init = start_empty);

Test(secret, is_told_by_its_name_or_by_a_password_within)
{
    static const char *const secret[] = {"GITHUB_TOKEN=x",
                                         "AWS_SECRET_ACCESS_KEY=x",
                                         "AWS_ACCESS_KEY_ID=x",
                                         "PGPASSWORD=x",
                                         "MYSQL_PWD=x",
                                         "DB_PASS=x",
                                         "SSH_AUTH_SOCK=x",
                                         "npm_config__authToken=x",
                                         "apiKey=x",
                                         "TOKEN2=x",
                                         "GOOGLE_APPLICATION_CREDENTIALS=x",
                                         "https_proxy=http://me:p@ss@proxy:3128",
                                         "DB=host=a;Password=b"};
    static const char *const harmless[] = {"KEYBOARD=x",
                                           "PWD=x",
                                           "OLDPWD=x",
                                           "MONKEY=x",
                                           "GIT_AUTHOR_NAME=x",
                                           "BYPASS=x",
                                           "PASS_COUNT=x",
                                           "TOKENIZERS_PARALLELISM=x",
                                           "PATH=x",
                                           "XDG_SESSION_ID=x",
                                           "API_TOKEN=",
                                           "REMOTE=ssh://git@host:22/a",
                                           "URL=http://host:80/a@b"};
    for (size_t i = 0; i < COUNT_OF(secret); i++)
        cr_expect(variable_is_secret(secret[i]), "%s", secret[i]);
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        cr_expect_not(variable_is_secret(harmless[i]), "%s", harmless[i]);
}

static void expect_text(char *text, const char *expected)
{
    cr_expect_str_eq(text, expected);
    free(text);
}

Test(secret, gives_way_to_its_name_in_text_and_in_commands)
{
    setenv("A_TOKEN", "made-up", true);
    setenv("USE_AUTH", "1", true);
    setenv("DB", "pg://me:sesame@host", true);
    setenv("AFL_TARGET_ENV", "B_KEY='made-up too'", true);
    expect_text(redact_text("1 made-up too, made-up, sesame, more", (char *[]){"PW=more", NULL}),
                "1 $B_KEY, $A_TOKEN, ***, $PW");
    expect_text(redact_line((char *[]){"t", "", "a b=made-up!", "pg://me:sesame@host", NULL}, NULL),
                "t '' 'a b='\"$A_TOKEN\"'!' \"$DB\"");
}

Test(secret, is_hidden_in_a_message_that_holds_only_part_of_it)
{
    setenv("A_KEY", "first-line-1234\nsecond-line-5678", true);
    expect_text(redact_message("got first-line-1", NULL), "got $A_KEY");
    expect_text(redact_message("second-line-5678 is bad", NULL), "$A_KEY is bad");
    expect_text(redact_message("first things", NULL), "first things");
}
