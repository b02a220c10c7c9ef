<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property>
    <name>mapreduce.jobhistory.principal</name>
    <value>hadoop/localhost@FASTDOOPY.TEST</value>
  </property>
  <property>
    <name>mapreduce.jobhistory.keytab</name>
    <value>@RUN@/kdc/daemons.keytab</value>
  </property>
</configuration>
