require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "special-use"];

if environment :matches "imap.mailbox" "*" {
  set "target" "${1}";
  set :lower "name" "${1}";
}

# Deleting spam, or filing it in another folder for spam, does not call it good mail.
if anyof (
  specialuse_exists "${target}" "\\Trash",
  specialuse_exists "${target}" "\\Junk",
  string :contains "${name}" ["trash", "deleted", "junk", "spam", "已删除", "废纸篓", "垃圾"]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "teach-hauberk" ["ham", "${1}"];
}
