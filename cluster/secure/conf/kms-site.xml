<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>hadoop.kms.http.host</name><value>localhost</value></property>
  <property><name>hadoop.kms.http.port</name><value>@KMS_PORT@</value></property>
  <property>
    <name>hadoop.kms.key.provider.uri</name>
    <value>jceks://file@@RUN@/kdc/keys.jceks</value>
  </property>
  <property><name>hadoop.kms.authentication.type</name><value>kerberos</value></property>
  <property>
    <name>hadoop.kms.authentication.kerberos.principal</name>
    <value>HTTP/localhost@FASTDOOPY.TEST</value>
  </property>
  <property>
    <name>hadoop.kms.authentication.kerberos.keytab</name>
    <value>@RUN@/kdc/daemons.keytab</value>
  </property>
</configuration>
