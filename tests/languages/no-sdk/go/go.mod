module chatter

go 1.24
